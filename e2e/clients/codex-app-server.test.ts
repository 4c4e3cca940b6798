import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, it, onTestFinished, vi } from "vitest";
import { temporaryFolder } from "../../test/support/callsign.ts";
import { textReply } from "../../test/support/chat-frames.ts";
import { startEngine } from "../../test/support/engine.ts";
import { serve } from "../support/built-command.ts";
import { describeWith } from "../support/programs.ts";
import { pointedAt, setupsIn } from "./setups.ts";

const OFFLINE = readFileSync(new URL("codex-offline.toml", import.meta.url), "utf8");

vi.setConfig({ testTimeout: 120_000 });

// Codex's desktop app drives `codex app-server` by JSON-RPC, and starts its scheduled turns there.
describeWith(["clients"], "Codex's app server", ({ clients: codex }) => {
  async function startThread(baseURL) {
    const home = temporaryFolder();
    writeFileSync(join(home, "config.toml"), OFFLINE + pointedAt(baseURL, setupsIn("toml")[0]));
    const env = { PATH: process.env.PATH, HOME: home, CODEX_HOME: home, CALLSIGN_KEY: "unused" };
    const child = spawn(codex, ["app-server"], {
      cwd: home,
      env,
      stdio: ["pipe", "pipe", "ignore"],
    });
    const exited = once(child, "exit");
    onTestFinished(async () => {
      child.stdin.end();
      await exited;
    });

    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
    let id = 0;

    /** Sends a request, and reads on to its answer or to the notification of this name. */
    async function ask(method, params, until) {
      send({ id: ++id, method, params });
      for (;;) {
        const message = JSON.parse((await lines.next()).value);
        expect(message.error).toBeUndefined();
        if (until ? message.method === until : message.id === id)
          return message.result ?? message.params;
      }
    }

    await ask("initialize", { clientInfo: { name: "test", version: "1" } });
    send({ method: "initialized" });
    const { thread } = await ask("thread/start", {});
    return async (params) =>
      (await ask("turn/start", { threadId: thread.id, ...params }, "turn/completed")).turn;
  }

  it("shows the model a scheduled prompt, and goes on with the thread", async () => {
    const engine = await startEngine(textReply());
    const router = await serve("--upstream", engine.url);
    const turn = await startThread(router.baseURL);

    const toolOutput = {
      name: "automation_update",
      namespace: "codex_app",
      output: "CHECK THE BUILD",
    };
    expect(await turn({ input: [], toolOutput })).toMatchObject({ status: "completed" });
    expect(await turn({ input: [{ type: "text", text: "More" }] })).toMatchObject({
      status: "completed",
    });

    const sent = router.requests()[0].body.input.at(-1);
    expect(sent).toEqual({ type: "function_call_output", id: expect.any(String), ...toolOutput });
    expect(engine.lastBody.messages.slice(-3)).toEqual([
      {
        role: "user",
        content: "Notice from the tool codex_app.automation_update:\nCHECK THE BUILD",
      },
      { role: "assistant", content: "Sunny." },
      { role: "user", content: "More" },
    ]);
  });
});
