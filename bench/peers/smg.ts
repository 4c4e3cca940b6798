import { setTimeout as pause } from "node:timers/promises";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { modelFolder } from "../support/grpc-model.ts";
import { startProcess } from "../support/process.ts";
import { HEADERS, KEY } from "../support/router.ts";
import { install, OFFLINE, type SetUp } from "./peer.ts";

const READY_MS = 60_000;

const BACKENDS = {
  responses: () => ["--backend", "openai"],
  grpc: () =>
    [
      ["--model-path", modelFolder(), "--tool-call-parser", "qwen", "--reasoning-parser", "qwen3"],
      // Its tokenizer caches are off by default. These are the sizes that it advises for conversations.
      ["--tokenizer-cache-enable-l0", "--tokenizer-cache-l0-max-entries", "20000"],
      ["--tokenizer-cache-enable-l1", "--tokenizer-cache-l1-max-memory", "104857600"],
    ].flat(),
};

/** sgl-router's successor. By default its API and its metrics listen on every interface. */
export async function startSmg({ engine, protocol, db = ":memory:" }: SetUp) {
  const { command, version } = install("smg");
  const [port, metricsPort] = [await findFreePort(), await findFreePort()];
  const flags = [
    ["--host", "127.0.0.1", "--port", `${port}`, "--api-key", KEY],
    ["--prometheus-host", "127.0.0.1", "--prometheus-port", `${metricsPort}`],
    ["--worker-urls", engine, ...BACKENDS[protocol]()],
    db === ":memory:" ? [] : ["--history-backend", "postgres", "--postgres-db-url", db],
  ].flat();
  const smg = await startProcess([command, "launch", ...flags], port, OFFLINE);

  // It listens before it has registered its worker and loaded the tokenizer.
  const deadline = performance.now() + READY_MS;
  while (!(await fetch(`${smg.origin}/readiness`, { headers: HEADERS })).ok) {
    if (performance.now() > deadline) throw new Error(`smg did not get ready:\n${smg.log()}`);
    await pause(100);
  }
  return { version, ...smg };
}
