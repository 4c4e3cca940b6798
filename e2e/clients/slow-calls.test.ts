import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it, vi } from "vitest";
import { startWithEngine } from "../../test/support/callsign.ts";
import { callsReply, textReply } from "../../test/support/chat-frames.ts";
import { toSse } from "../../test/support/engine.ts";
import { startCheckingProxy } from "../support/checking-proxy.ts";
import { describeWith } from "../support/programs.ts";
import { claudeCode, opencode, pi, qwenCode } from "./coding-agents/agents.ts";
import { folderWith, runAgent } from "./coding-agents/run-agent.ts";

// A call is held until it is whole, which can take a slow model many minutes. These tests shorten
// that wait. So the router runs in this process, where its keepalives can be made more frequent.
const KEEPALIVE_MS = 20;

vi.setConfig({ testTimeout: 120_000 });

describeWith(["coding-agents"], "a call that the model is slow to write", (paths) => {
  const programs = [dirname(paths["coding-agents"])];

  it.each([
    ["Claude Code", "Messages", claudeCode, 1000, {}],
    ["opencode", "Messages", opencode, 1000, {}],
    ["pi", "Messages", pi, 1000, {}],
    // The wait outlasts Qwen Code's limit on silence, which is otherwise four minutes.
    ["Qwen Code", "Messages", qwenCode, 10_000, { QWEN_STREAM_IDLE_TIMEOUT_MS: "8000" }],
    ["Qwen Code", "Chat Completions", qwenCode, 10_000, { QWEN_STREAM_IDLE_TIMEOUT_MS: "8000" }],
  ])("is awaited and run by %s over %s", async (_, api, agent, waitMs, env) => {
    const project = folderWith({ ...agent.projectFiles });
    const [call, ...ending] = callsReply(agent.tools(project).write("notes.txt", "Blue.\n"));
    async function slowCall(response) {
      response.write(toSse([call]));
      await sleep(waitMs);
      response.end(toSse(ending));
    }
    const { callsign, engine } = await startWithEngine([slowCall, textReply("It is written.")], {
      routerOptions: { keepaliveMs: KEEPALIVE_MS, statusWaitMs: KEEPALIVE_MS },
    });
    engine.list({ id: "my-model" });
    const proxy = await startCheckingProxy(callsign.url);

    const setup = agent.setUp(`${proxy.url}/v1`, { api });
    const run = await runAgent({ ...setup, env: { ...setup.env, ...env } }, "Write a note.", {
      project,
      programs,
    });

    expect(run.stdout, run.stderr).toContain("It is written.");
    expect(run.addresses, "where the agent connected").toEqual([new URL(proxy.url).host]);
    expect(readFileSync(join(project, "notes.txt"), "utf8")).toBe("Blue.\n");
    expect(engine.requests).toHaveLength(2);
    expect(engine.lastBody.messages.filter(({ role }) => role === "assistant")).toEqual([
      { role: "assistant", content: null, tool_calls: [expect.anything()] },
    ]);
  });
});
