import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, vi } from "vitest";
import { startGeminiEngine } from "../../test/support/gemini-engine.ts";
import { calls, saysSigned, think } from "../../test/support/gemini-frames.ts";
import { describeWith } from "../support/programs.ts";
import { claudeCode } from "./coding-agents/agents.ts";
import { claudeSession } from "./coding-agents/claude-session.ts";
import { folderWith, serveWith } from "./coding-agents/run-agent.ts";

vi.setConfig({ testTimeout: 120_000 });

const partsOf = (contents) => contents.flatMap(({ parts }) => parts);
const signaturesIn = (contents) => partsOf(contents).flatMap((part) => part.thoughtSignature ?? []);

// Gemini signs an answer after its text, so Claude Code gets an empty thinking block last.
describeWith(["coding-agents"], "Claude Code on Gemini", (paths) => {
  async function start(script) {
    const project = folderWith({ "notes.txt": "The door is red.\n", ...claudeCode.projectFiles });
    const answers = script(claudeCode.tools(project));
    const engine = await startGeminiEngine(answers);
    const router = await serveWith({ upstreams: [{ protocol: "gemini", urls: [engine.url] }] });
    const ask = claudeSession(router, { project, programs: [dirname(paths["coding-agents"])] });
    return { ask, engine, answers, project };
  }

  it("edits a file, prints the answers, and returns every signature", async () => {
    const { ask, engine, answers, project } = await start(({ read, edit }) => [
      [think("First I read."), ...calls(...read("notes.txt"))],
      calls(...edit("notes.txt", "red", "blue")),
      [think("That worked."), ...saysSigned("It is blue.")],
      saysSigned("It still is."),
    ]);

    expect((await ask("Paint the door blue.")).answer).toBe("It is blue.");
    expect((await ask("Is it still?")).answer).toBe("It still is.");
    expect(readFileSync(join(project, "notes.txt"), "utf8")).toBe("The door is blue.\n");

    const issued = answers
      .slice(0, -1)
      .flatMap((frames) => frames.map(({ candidates }) => candidates[0].content));
    expect([signaturesIn(engine.lastBody.contents), engine.refusals]).toEqual([
      signaturesIn(issued),
      [],
    ]);
  });

  it("gets a subagent's answer", async () => {
    const task = { description: "Look", prompt: "Name the colour.", run_in_background: false };
    const { ask, engine } = await start(() => [
      calls("Agent", task),
      saysSigned("It is crimson."),
      saysSigned("Done."),
    ]);

    expect((await ask("Have the door looked at.")).answer).toBe("Done.");
    const { functionResponse } = partsOf(engine.lastBody.contents).findLast(
      (part) => part.functionResponse,
    );
    expect(functionResponse.response.output).toContain("It is crimson.");
  });
});
