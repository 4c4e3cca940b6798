import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { getDefaultEnvironment } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { ServerSettings } from "../settings.ts";

/** How long a process gets to end, after its input is closed and again after SIGTERM. */
const GRACE_MS = 500;

/**
 * The SDK's own client ends only the process that it started, which is often a wrapper such as
 * `npx`. So this starts a process group, and joins it to the SDK's transport over two streams.
 */
export async function startProcess(command: string, server: ServerSettings, maxBufferSize: number) {
  const child = spawn(command, server.args, {
    // The process gets only its configured variables and a few such as PATH, so none of our keys.
    env: { ...getDefaultEnvironment(), ...server.env },
    stdio: ["pipe", "pipe", "ignore"],
    detached: true,
  });
  await once(child, "spawn");

  const transport = new StdioServerTransport(child.stdout, child.stdin, { maxBufferSize });
  const closed = new Promise((resolve) => child.once("close", () => resolve(true)));
  void closed.then(() => {
    // A process that the server has started, such as a browser, may still be running.
    signalGroup("SIGTERM");
    return transport.close();
  });
  child.stdin.on("error", () => transport.close());

  function signalGroup(signal: NodeJS.Signals): void {
    try {
      if (child.pid) process.kill(-child.pid, signal);
    } catch {
      child.kill(signal);
    }
  }

  async function stop(): Promise<void> {
    child.stdin.end();
    child.stdout.resume();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      if (await Promise.race([closed, pause(GRACE_MS)])) return;
      signalGroup(signal);
    }
    child.stdout.destroy();
  }
  return { transport, stop };
}
