import { createHash } from "node:crypto";
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { announce, runStep } from "./run-step.mjs";

const BUILD_SCRIPTS = ["scripts/bundle.mjs"];
const VITE = "node_modules/vite/bin/vite.js";
const COMMAND = "dist/cli/main.js";
/** Written last, so it exists only after a good build. */
const FINGERPRINT = "dist/.fingerprint";

export function hasBuildTools() {
  return existsSync(VITE);
}

export function isBuildCurrent() {
  if (!existsSync(COMMAND)) {
    return false;
  }
  // A deployment may carry the build without its sources.
  if (!existsSync("src")) {
    return true;
  }
  return existsSync(FINGERPRINT) && readFileSync(FINGERPRINT, "utf8") === fingerprintSources();
}

export function build() {
  announce("Building dist/.");
  // Taken first, so that an edit made during the build leads to another one.
  const fingerprint = fingerprintSources();

  rmSync("dist", { recursive: true, force: true });
  runStep("The build", process.execPath, ["scripts/bundle.mjs"]);
  runStep("The console's build", process.execPath, [VITE, "build", "console", "--logLevel=warn"]);
  chmodSync(COMMAND, 0o755);
  writeFileSync(FINGERPRINT, fingerprint);
}

/** Contents rather than times, which copying disturbs and which do not show a deleted file. */
function fingerprintSources() {
  const sources = ["src", "console"]
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((path) => join(folder, path)))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .sort();

  const hash = createHash("sha256");
  for (const path of ["tsconfig.json", "package-lock.json", ...BUILD_SCRIPTS, ...sources]) {
    hash.update(`${path}\0`).update(readFileSync(path)).update("\0");
  }
  return hash.digest("hex");
}
