import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { temporaryFolder } from "./callsign.ts";
import { clientFor } from "./client.ts";
import { COMMAND } from "./project.ts";

/**
 * Runs the built `callsign` command, with none of this process's settings.
 * `fileBlocks` caps each file that it writes, in the shell's blocks.
 */
export function runCommand(args, { env, cwd = temporaryFolder(), fileBlocks } = {}) {
  const command = [process.execPath, COMMAND, ...args];
  const [program, ...rest] = fileBlocks
    ? ["sh", "-c", `ulimit -f ${fileBlocks} && exec "$@"`, "sh", ...command]
    : command;
  const child = spawn(program, rest, { cwd, env: { PATH: process.env.PATH, ...env } });

  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      printed[name] += text;
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...printed }));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await ended;
  });

  /** Waits until the command has printed a match for the pattern. */
  async function until(name, pattern) {
    while (!pattern.test(printed[name])) {
      const hasEnded = await Promise.race([once(child[name], "data").then(() => false), ended]);
      if (hasEnded) throw new Error(`The command ended without ${pattern}:\n${printed.stderr}`);
    }
    return pattern.exec(printed[name]);
  }
  return { ended, until, signal: (name) => child.kill(name) };
}

/** Runs `callsign serve` on a free loopback port, and gives a client for it as well. */
export async function serveCommand(args, { key, ...options } = {}) {
  const command = runCommand(["serve", "--port", "0", ...args], options);
  const [, url] = await command.until("stderr", /serving (\S+)\/v1\n/);
  return { ...command, ...clientFor(url, key), url };
}
