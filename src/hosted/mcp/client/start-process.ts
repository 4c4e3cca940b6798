import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import pLimit from "p-limit";
import type { ServerSettings } from "../settings.ts";
import { LINES } from "./framing.ts";
import type { FetchGuard } from "./guarded-fetch.ts";
import { LineTransport } from "./line-transport.ts";
import { killWithRouter } from "./process-reaper.ts";
import { readMessages } from "./read-messages.ts";

/** How long a process gets to end, after its input is closed and again after SIGTERM. */
const GRACE_MS = 500;

/** A start holds the thread for milliseconds, so other work gets this long before each. */
const START_INTERVAL_MS = 20;
const oneAtATime = pLimit(1);

/**
 * The SDK's own client ends only the process that it started, which is often a wrapper such as
 * `npx`. So this starts a process group, and speaks to it over a transport of its own.
 */
export async function startProcess(
  command: string,
  server: ServerSettings,
  { limits, onBroken }: Pick<FetchGuard, "limits" | "onBroken">,
) {
  const { child, withdraw } = await oneAtATime(() => spawnGroup(command, server));

  const messages = Readable.from(readMessages(child.stdout, LINES, limits), { highWaterMark: 1 });
  messages.on("error", onBroken);
  // A write may fail after its transport has closed.
  child.stdin.on("error", () => {});

  const closed = new Promise((resolve) => child.once("close", () => resolve(true)));
  void closed.then(async () => {
    // A process that the server has started, such as a browser, may still be running.
    if (signalGroup("SIGTERM")) {
      await pause(GRACE_MS, undefined, { ref: false });
      signalGroup("SIGKILL");
    }
    withdraw?.();
  });

  /** Returns whether any process got the signal. */
  function signalGroup(signal: NodeJS.Signals): boolean {
    try {
      return child.pid !== undefined && process.kill(-child.pid, signal);
    } catch {
      return child.kill(signal);
    }
  }

  async function stop(): Promise<void> {
    child.stdin.end();
    messages.resume();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      if (await Promise.race([closed, pause(GRACE_MS)])) return;
      signalGroup(signal);
    }
    child.stdout.destroy();
  }
  return { openTransport: () => new LineTransport(messages, child.stdin), stop };
}

async function spawnGroup(command: string, { args, env }: ServerSettings) {
  await pause(START_INTERVAL_MS);
  const child = spawn(command, args, {
    // The process gets only its configured variables and a few such as PATH, so none of our keys.
    env: { ...getDefaultEnvironment(), ...env },
    stdio: ["pipe", "pipe", "ignore"],
    detached: true,
  });
  const withdraw = child.pid === undefined ? undefined : killWithRouter(child.pid);
  await once(child, "spawn");
  return { child, withdraw };
}
