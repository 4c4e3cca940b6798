import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { GRPC_MODEL, modelFolder } from "./grpc-model.ts";
import { startProcess } from "./process.ts";

const TSX = createRequire(import.meta.url).resolve("tsx");

async function startMock(file: string, args: string[] = []) {
  const port = await findFreePort();
  const main = fileURLToPath(new URL(`mock/${file}`, import.meta.url));
  return startProcess([process.execPath, "--import", TSX, main, `${port}`, ...args], port);
}

/** The mock engine of Chat Completions and Responses, in a process of its own. */
export const startEngine = () => startMock("http-process.ts");

/** The mock gRPC worker, in a process of its own. */
export async function startGrpcEngine() {
  const engine = await startMock("grpc-process.ts", [GRPC_MODEL, modelFolder()]);
  return { ...engine, origin: engine.origin.replace("http", "grpc") };
}

/** The mock embedding server, in a process of its own. */
export const startEmbedder = () => startMock("embedding-process.ts");
