import { readFileSync } from "node:fs";

/** In a container, an orphan that has ended may stay listed as a zombie. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return (
      process.platform !== "linux" || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z")
    );
  } catch {
    return false;
  }
}
