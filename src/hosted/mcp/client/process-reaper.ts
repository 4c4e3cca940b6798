import { spawn } from "node:child_process";
import type { Writable } from "node:stream";

/**
 * The reaper's program. Each line of its input lists the process groups that are alive. The input
 * ends when Callsign does, however that happens, and the reaper then kills the last groups listed.
 */
const REAPER = `
let groups = [];
require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => { try { groups = JSON.parse(line); } catch {} })
  .on("close", () => {
    for (const group of groups) try { process.kill(-group, "SIGKILL"); } catch {}
  });
`;

const groups = new Set<number>();
let reaperInput: Writable | undefined;

/**
 * Has a process group killed if Callsign ends first, even by SIGKILL. A server that is busy does not
 * notice that its input has closed. The returned function withdraws the group.
 */
export function killWithRouter(group: number): () => void {
  groups.add(group);
  tellReaper();
  return () => {
    groups.delete(group);
    tellReaper();
  };
}

function tellReaper(): void {
  reaperInput ??= startReaper();
  reaperInput?.write(`${JSON.stringify([...groups])}\n`);
}

/** One reaper serves the whole process. If it is lost, the next change of the groups starts another. */
function startReaper(): Writable | undefined {
  const reaper = spawn(process.execPath, ["--title=callsign-mcp-reaper", "--eval", REAPER], {
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
    // A signal to Callsign's own group must not end the reaper too.
    detached: true,
  });
  const forget = () => {
    if (reaperInput === reaper.stdin) reaperInput = undefined;
  };
  reaper.on("error", forget).on("exit", forget).unref();
  // A process that could not start for lack of descriptors has no streams.
  return reaper.stdin?.on("error", forget);
}
