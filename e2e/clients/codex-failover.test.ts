import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { startAnthropicEngine } from "../../test/support/anthropic-engine.ts";
import * as claude from "../../test/support/anthropic-frames.ts";
import { temporaryFolder } from "../../test/support/callsign.ts";
import { callsReply, think } from "../../test/support/chat-frames.ts";
import { startEngine, status } from "../../test/support/engine.ts";
import * as gemini from "../../test/support/gemini-engine.ts";
import { serve } from "../support/built-command.ts";
import { describeWith } from "../support/programs.ts";
import { startCodex } from "./codex.ts";

const append = (word) => ["exec_command", { cmd: `echo ${word} | tee -a log.txt`, login: false }];
const claudeAppends = (word) =>
  claude.messageOf([claude.thinking(`Now ${word}.`), claude.toolUse(...append(word))]);

vi.setConfig({ testTimeout: 120_000 });

// Claude and Gemini are mocks that refuse what their providers refuse, foreign signatures included.
describeWith(["clients"], "the Codex CLI", ({ clients: codex }) => {
  it("finishes a task that fails over from a chat engine to Claude, and on to Gemini", async () => {
    const local = await startEngine(
      [think("Begin."), ...callsReply(append("one"))],
      status(503, "Down"),
    );
    const overloaded = status(529, claude.errorBody("overloaded_error", "Overloaded"));
    const anthropic = await startAnthropicEngine([
      claudeAppends("two"),
      claudeAppends("three"),
      overloaded,
    ]);
    const google = await gemini.startGeminiEngine([
      gemini.calls(...append("four")),
      gemini.saysSigned("Done."),
    ]);
    local.list({ id: "my-model" });

    const upstreams = [
      { name: "local", urls: [local.url], models: ["my-model"] },
      {
        name: "claude",
        urls: [anthropic.url],
        protocol: "anthropic",
        models: { "my-model": "claude-opus-5" },
      },
      {
        name: "gemini",
        urls: [google.url],
        protocol: "gemini",
        models: { "my-model": "gemini-3-pro" },
      },
    ];
    const config = join(temporaryFolder(), "callsign.yaml");
    writeFileSync(config, JSON.stringify({ upstreams }));
    const router = await serve("--config", config);

    const { run, workspace } = startCodex(codex, router, {
      settings: 'model_reasoning_effort = "high"\n',
    });
    const { code, stdout, stderr } = await run("Write four lines.");
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toContain('"text":"Done."');
    expect(readFileSync(join(workspace, "log.txt"), "utf8")).toBe("one\ntwo\nthree\nfour\n");
    expect(router.requests().map(({ status }) => status)).toEqual(Array(5).fill(200));

    expect([anthropic.refusals, google.refusals]).toEqual([[], []]);
    const thoughts = anthropic.lastBody.messages.flatMap(({ content }) =>
      content.flatMap(({ thinking }) => thinking ?? []),
    );
    expect(thoughts).toEqual(["Now two.", "Now three."]);

    const signatures = google.lastBody.contents.flatMap(({ parts }) =>
      parts.flatMap(({ thoughtSignature }) => thoughtSignature ?? []),
    );
    expect(signatures.map((each) => each.startsWith("skip_"))).toEqual([true, true, true, false]);
    expect(JSON.stringify([local.lastBody, google.lastBody])).not.toContain("Now two.");
  });
});
