import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

const START_MS = 120_000;

const scratch = mkdtempSync(join(tmpdir(), "callsign-bench-"));
process.once("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

/** A folder that lasts as long as the benchmark. */
export const newFolder = () => mkdtempSync(join(scratch, "run-"));

/** Starts a server with its output in a file, as a service has it, and watches it through /proc. */
export async function startProcess([command, ...args]: string[], port: number, env = {}) {
  const cwd = newFolder();
  const log = openSync(join(cwd, "log"), "w");
  const { PATH, HOME } = process.env;
  const startedAt = performance.now();
  const child = spawn(command, args, {
    cwd,
    env: { PATH, HOME, ...env },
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
  const sum = (read: (pid: number) => number) =>
    treeOf(child.pid).reduce((total, pid) => total + read(pid), 0);

  return {
    origin: `http://127.0.0.1:${port}`,
    readyMs: performance.now() - startedAt,
    cpuMs: () => sum(cpuMsOf),
    megabytes: () => sum((pid) => megabytesOf(pid, "VmRSS")),
    peakMegabytes: () => sum((pid) => megabytesOf(pid, "VmHWM")),
    async stop() {
      child.kill();
      await closed;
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

/** A thread may end while it is being asked about. */
function readThreads(pid: number, file: string): string[] {
  return readdirSync(`/proc/${pid}/task`).flatMap((thread) => {
    try {
      return [readFileSync(`/proc/${pid}/task/${thread}/${file}`, "utf8")];
    } catch {
      return [];
    }
  });
}

function treeOf(pid): number[] {
  const children = readThreads(pid, "children").join(" ").split(" ").filter(Boolean);
  return [pid, ...children.flatMap((child) => treeOf(Number(child)))];
}

/** User and system time, which the scheduler counts in nanoseconds. */
function cpuMsOf(pid: number): number {
  return (
    readThreads(pid, "schedstat").reduce((sum, line) => sum + Number.parseInt(line, 10), 0) / 1e6
  );
}

function megabytesOf(pid: number, field: string): number {
  const [, kibibytes] = readFileSync(`/proc/${pid}/status`, "utf8").split(`${field}:`);
  return (Number.parseInt(kibibytes, 10) * 1024) / 1e6;
}
