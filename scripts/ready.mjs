/**
 * Makes a checkout ready to run, so that `npm start` and `npm test` work in a fresh clone:
 * installs the dependencies and builds `dist/`, each only when needed. `--rebuild` forces a build,
 * and `--development` also asks for the packages that tests and benchmarks need.
 *
 * It runs before anything is installed, so it imports nothing but Node.
 */
import { fileURLToPath } from "node:url";
import { build, hasBuildTools, isBuildCurrent } from "./ready/build.mjs";
import { install, isInstalled } from "./ready/dependencies.mjs";
import { isAfterInstallHere, isLinkingTemporaryClone } from "./ready/npm-context.mjs";
import { announce, isNested } from "./ready/run-step.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

if (isLinkingTemporaryClone()) {
  announce("A global install from git needs --install-links. Run the same command with that flag.");
  process.exit(1);
}

if (!isNested()) {
  makeReady();
}

function makeReady() {
  const mustBuild = process.argv.includes("--rebuild") || !isBuildCurrent();
  const development = mustBuild || process.argv.includes("--development");

  if (!isAfterInstallHere()) {
    if (!isInstalled({ development })) {
      install();
    }
  } else if (mustBuild && !hasBuildTools()) {
    // The user chose what to install, as with `npm ci --omit=dev`, and that choice stands.
    announce(
      "Not building, because the build tools were not installed. `npm run build` does both.",
    );
    return;
  }

  if (mustBuild) {
    build();
  }
}
