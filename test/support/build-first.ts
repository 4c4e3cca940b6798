import { execFileSync } from "node:child_process";

const NO_CORPUS =
  "CALLSIGN_CORPUS is not set, so suites that read other projects' specifications and recordings " +
  "are skipped. See docs/contributing.md.\n";

/** The command, its threads and the console run from `dist/`, which must match the source. */
export default function buildFirst() {
  execFileSync(process.execPath, ["scripts/ready.mjs"], { stdio: "inherit" });
  if (!process.env.CALLSIGN_CORPUS) process.stderr.write(NO_CORPUS);
}
