/** Logs 10 MB at once, says so on standard error, and then ends as its argument says. */
import { execFileSync } from "node:child_process";
import { createLogger } from "../../src/telemetry/logger.ts";

const [ending] = process.argv.slice(2);
const { log, exit } = await createLogger("info");

// A child that inherits a pipe makes it blocking.
if (ending === "blocked") execFileSync("true", { stdio: "inherit" });
for (let line = 0; line < 10_000; line++) log.info({ line }, "x".repeat(1000));
process.stderr.write("Logged.\n");

if (ending === "crash") throw new Error("Crashed.");
if (ending === "blocked") exit(0);
