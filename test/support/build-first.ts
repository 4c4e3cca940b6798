import { execFileSync } from "node:child_process";

/** The command, its threads and the console run from `dist/`, which must match the source. */
export default function buildFirst() {
  execFileSync(process.execPath, ["scripts/ready.mjs"], { stdio: "inherit" });
}
