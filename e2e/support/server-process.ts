import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** A URL that answers with a 2xx status once the server is ready, or what it then prints. */
type Readiness = { readyUrl: string } | { readyOutput: string };

interface ServerProcessOptions {
  command: string;
  args: string[];
  /** Added to the environment of the tests. `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  startTimeoutMs?: number;
}

interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

interface ServerProcess {
  pid: number | undefined;
  /** What the server has written so far, standard output and standard error together. */
  output(): string;
  /** Signals the server (SIGTERM unless given), and kills it if it lingers. Safe to repeat. */
  stop(signal?: NodeJS.Signals): Promise<Exit>;
}

const START_TIMEOUT_MS = 30_000;
const STOP_TIMEOUT_MS = 10_000;
const POLL_INTERVAL_MS = 25;
const POLL_TIMEOUT_MS = 1_000;

/** Starts a server and waits until it is ready. If it never is, the error holds its output. */
export async function startServerProcess(
  options: ServerProcessOptions & Readiness,
): Promise<ServerProcess> {
  const { command, args, env, cwd, startTimeoutMs = START_TIMEOUT_MS } = options;
  const child = spawn(command, args, {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  await once(child, "spawn");

  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output += text;
    });
  }

  // A test run that ends without its clean-up hooks should still leave no server behind.
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);

  const closed = new Promise<Exit>((resolve) => {
    child.once("close", (code, signal) => {
      process.off("exit", kill);
      resolve({ code, signal });
    });
  });

  async function stop(signal: NodeJS.Signals = "SIGTERM"): Promise<Exit> {
    child.kill(signal);
    const timer = setTimeout(kill, STOP_TIMEOUT_MS);
    return closed.finally(() => clearTimeout(timer));
  }

  const isReady = () =>
    "readyUrl" in options ? answers(options.readyUrl) : output.includes(options.readyOutput);

  const deadline = Date.now() + startTimeoutMs;
  while (!(await isReady())) {
    const ending = child.exitCode ?? child.signalCode;
    if (ending !== null || Date.now() > deadline) {
      await stop("SIGKILL");
      const problem =
        ending === null ? `was not ready in ${startTimeoutMs} ms` : `ended (${ending})`;
      throw new Error(`${[command, ...args].join(" ")} ${problem}. Its output:\n${output}`);
    }
    await sleep(POLL_INTERVAL_MS);
  }

  return { pid: child.pid, output: () => output, stop };
}

/**
 * A loopback port that was free a moment ago, for servers that must be told their port. It lies below
 * those that the system hands out, or another test's server could take it during a slow start.
 */
export async function findFreePort(): Promise<number> {
  for (;;) {
    const port = randomInt(20_000, 29_000);
    const listener = createServer().listen(port, "127.0.0.1");
    try {
      await once(listener, "listening");
    } catch (error) {
      if (error.code === "EADDRINUSE") continue;
      throw error;
    }
    await once(listener.close(), "close");
    return port;
  }
}

async function answers(url: string): Promise<boolean> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });
    await response.body?.cancel();
    return response.ok;
  } catch {
    return false;
  }
}
