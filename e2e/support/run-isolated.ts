import { temporaryFolder } from "../../test/support/callsign.ts";
import { runProgram } from "./run-program.ts";

/** Runs a command with a new home and none of this process's environment, so it finds no real key. */
export function runIsolated(command: string[], { cwd, env = {} } = {}) {
  const variables = {
    PATH: "/usr/bin:/bin",
    HOME: temporaryFolder(),
    TMPDIR: temporaryFolder(),
    DO_NOT_TRACK: "1",
    ...env,
  };
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return runProgram("env", ["-i", ...assignments, ...command], { cwd });
}
