import { execFile } from "node:child_process";
import { PROJECT } from "../../test/support/project.ts";
import { WITHOUT_SETTINGS } from "./built-command.ts";

/** Runs a program to its end, with nothing on its standard input. */
export function runProgram(command: string, args: string[], { cwd = PROJECT, env = {} } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, ...WITHOUT_SETTINGS, ...env }, timeout: 100_000 };
    const child = execFile(command, args, options, (error, stdout, stderr) => {
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr });
    });
    child.stdin.end();
  });
}
