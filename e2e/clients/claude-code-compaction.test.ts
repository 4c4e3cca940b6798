import { dirname } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { callsReply, say, textReply, think } from "../../test/support/chat-frames.ts";
import { serve } from "../support/built-command.ts";
import { startLlamaServer } from "../support/llama-server.ts";
import { describeWith } from "../support/programs.ts";
import { ANSWER } from "../support/scripted-model/chatml-weather.ts";
import { claudeSession, startScriptedSession } from "./coding-agents/claude-session.ts";
import { folderWith } from "./coding-agents/run-agent.ts";
import { startSearchServer } from "./coding-agents/search-server.ts";
import { tokensIn, WINDOW } from "./coding-agents/windowed-engine.ts";

/** Text of this many of the mock engine's tokens, at four bytes each. */
const filler = (tokens) => "Hm. ".repeat(tokens);

const statusesOf = (router) => router.requests().map(({ status }) => status);
const totalTokensIn = (requests) => requests.reduce((sum, { body }) => sum + tokensIn(body), 0);

vi.setConfig({ testTimeout: 240_000 });

describeWith(["coding-agents"], "Claude Code", (paths) => {
  const programs = [dirname(paths["coding-agents"])];
  const start = (script, options) => startScriptedSession(programs, script, options);

  it("compacts before any refusal when the reported usage nears the window", async () => {
    const summary = "The door is still red, and must be painted blue.";
    const { ask, engine, router, notes } = await start(({ list, read, edit }) => [
      callsReply(list()),
      [say(filler(100_000)), ...callsReply(list())],
      callsReply(read("notes.txt")),
      textReply(`<summary>${summary}</summary>`),
      callsReply(edit("notes.txt", "red", "blue")),
      textReply("It is blue."),
    ]);

    const { answer, compactions } = await ask("Paint the door blue.");
    expect(answer).toBe("It is blue.");
    expect(notes()).toBe("The door is blue.\n");
    expect(compactions).toHaveLength(1);
    expect(new Set(statusesOf(router))).toEqual(new Set([200]));
    expect(JSON.stringify(engine.lastBody)).toContain(summary);
    expect(JSON.stringify(engine.lastBody)).not.toContain(filler(2));
  });

  it("compacts when the engine refuses a prompt as too long, and finishes the task", async () => {
    const summary = "The door is still red, and must be painted blue.";
    const { ask, engine, router, notes } = await start(
      ({ list, read, edit }) => [
        [say(filler(25_000)), ...callsReply(list())],
        callsReply(read("notes.txt")),
        [say(filler(25_000)), ...callsReply(list())],
        textReply(`<summary>${summary}</summary>`),
        callsReply(edit("notes.txt", "red", "blue")),
        textReply("It is blue."),
      ],
      { window: 50_000 },
    );

    const { answer, compactions } = await ask("Paint the door blue.");
    expect(answer).toBe("It is blue.");
    expect(notes()).toBe("The door is blue.\n");
    expect(compactions).toHaveLength(1);
    expect(statusesOf(router)).toContain(400);
    expect(JSON.stringify(engine.lastBody)).toContain(summary);
  });

  it("does not compact early when asking again doubles a reply's usage", async () => {
    const { ask, engine } = await start(({ list, read }) => [
      [say(filler(58_000)), ...callsReply(list())],
      callsReply(["Read", {}]),
      callsReply(read("notes.txt")),
      callsReply(["Read", {}]),
      textReply("It is red."),
      textReply("It is still red."),
    ]);

    // A resumed session takes its size from the last reply's usage, as it was saved.
    expect(await ask("What colour is it?")).toMatchObject({
      answer: "It is red.",
      compactions: [],
    });
    expect(await ask("And now?")).toMatchObject({ answer: "It is still red.", compactions: [] });
    expect(totalTokensIn(engine.requests.slice(1, 3))).toBeGreaterThan(WINDOW);
    expect(totalTokensIn(engine.requests.slice(3, 5))).toBeGreaterThan(WINDOW);
  });

  it("does not compact early when the rounds of a web search add up to more than the window", async () => {
    const { mcp } = await startSearchServer();
    const { ask, engine } = await start(
      ({ list }) => [
        callsReply(["ToolSearch", { query: "select:WebSearch", max_results: 1 }]),
        callsReply(["WebSearch", { query: "tea" }]),
        [think(filler(70_000)), ...callsReply(["web_search", { query: "tea" }])],
        callsReply(["web_search", { query: "green tea" }]),
        textReply("A shop sells it."),
        callsReply(list()),
        textReply("Tea costs 3."),
      ],
      { mcp },
    );

    expect(await ask("What does tea cost?")).toMatchObject({
      answer: "Tea costs 3.",
      compactions: [],
    });
    expect(totalTokensIn(engine.requests.slice(2, 5))).toBeGreaterThan(WINDOW);
  });
});

describeWith(["coding-agents", "llama-server"], "Claude Code on llama-server", (paths) => {
  it("compacts after the engine's own overflow, and gets its answer", async () => {
    const llama = await startLlamaServer(paths["llama-server"], { contextSize: 12_288 });
    onTestFinished(() => llama.stop());
    const router = await serve("--upstream", llama.url);
    const ask = claudeSession(router, {
      project: folderWith({}),
      programs: [dirname(paths["coding-agents"])],
      // This model has a token for each byte, and would take minutes over the usual prompt.
      flags: '--tools "" --system-prompt Answer.',
    });

    expect(await ask(filler(900))).toMatchObject({ answer: ANSWER, compactions: [] });
    expect(await ask("Go on.")).toMatchObject({ answer: ANSWER, compactions: [] });
    expect(await ask(filler(2000))).toMatchObject({ answer: ANSWER, compactions: [{}] });
    expect(statusesOf(router).slice(0, 3)).toEqual([200, 200, 400]);
  });
});
