import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { cpuMsOfTree, listensBeyondLoopback, megabytesOfTree } from "./proc.ts";

const START_MS = 120_000;
const STOP_MS = 20_000;

const scratch = mkdtempSync(join(tmpdir(), "callsign-bench-"));
process.once("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));

/** A folder that lasts as long as the benchmark. */
export const newFolder = () => mkdtempSync(join(scratch, "run-"));

/** Starts a server with a new home and its output in a file, and watches it through /proc. */
export async function startProcess([command, ...args]: string[], port: number, env = {}) {
  // LiteLLM imports modules from two folders up, which must not be the shared temporary folder.
  const cwd = join(newFolder(), "home");
  mkdirSync(cwd);
  const log = openSync(join(cwd, "log"), "w");
  const startedAt = performance.now();
  const child = spawn(command, args, {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, ...env },
    stdio: ["ignore", log, log],
  });
  closeSync(log);

  const kill = () => child.kill("SIGKILL");
  const closed = once(child, "close").finally(() => process.off("exit", kill));
  process.prependListener("exit", kill);

  while (!(await isListening(port))) {
    if (child.exitCode !== null || performance.now() - startedAt > START_MS) {
      throw new Error(`${command} did not start:\n${readFileSync(join(cwd, "log"))}`);
    }
    await pause(5);
  }
  const readyMs = performance.now() - startedAt;
  if (listensBeyondLoopback(child.pid)) throw new Error(`${command} listens beyond loopback.`);

  return {
    origin: `http://127.0.0.1:${port}`,
    pid: child.pid,
    readyMs,
    log: () => readFileSync(join(cwd, "log"), "utf8"),
    cpuMs: () => cpuMsOfTree(child.pid),
    megabytes: () => megabytesOfTree(child.pid, "VmRSS"),
    peakMegabytes: () => megabytesOfTree(child.pid, "VmHWM"),
    async stop() {
      child.kill();
      const timer = setTimeout(kill, STOP_MS);
      await closed;
      clearTimeout(timer);
    },
  };
}

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  const outcome = once(socket, "connect").then(
    () => true,
    () => false,
  );
  return outcome.finally(() => socket.destroy());
}
