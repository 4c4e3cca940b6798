import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { startProcess } from "./process.ts";

const TSX = createRequire(import.meta.url).resolve("tsx");
const ENGINE = fileURLToPath(new URL("engine-process.ts", import.meta.url));

/** The mock engine, in a process of its own. */
export async function startEngine() {
  const port = await findFreePort();
  return startProcess([process.execPath, "--import", TSX, ENGINE, `${port}`], port);
}
