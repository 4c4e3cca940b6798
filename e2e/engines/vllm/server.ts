import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { findFreePort, startServerProcess } from "../../support/server-process.ts";
import { OFFLINE } from "../support/python-job.ts";
import { type ScriptServer, startScriptServer } from "../support/script-server.ts";
import type { Target } from "../support/target.ts";

interface VllmOptions {
  /** Writes the model's folder, which is removed afterwards. */
  writeFolder(): Promise<string>;
  flags: string[];
  env?: NodeJS.ProcessEnv;
}

const MODEL = "scripted";
const WINDOW = 1024;

/** The first start compiles thousands of Python files. */
const START_TIMEOUT_MS = 400_000;

/**
 * Runs `vllm serve` with the scripted executor for the length of the current suite. The result
 * gives the target for a protocol, and can be called once the suite's tests have begun.
 */
export function useVllm(python: string, { writeFolder, flags, env }: VllmOptions) {
  let script: ScriptServer;
  let folder: string;
  let url: string;
  let server: Awaited<ReturnType<typeof startServerProcess>>;

  beforeAll(async () => {
    script = await startScriptServer();
    folder = await writeFolder();
    const port = await findFreePort();
    const isGrpc = flags.includes("--grpc");
    url = `${isGrpc ? "grpc" : "http"}://127.0.0.1:${port}`;

    server = await startServerProcess({
      command: python,
      args: [
        [join(import.meta.dirname, "serve.py"), "serve", folder],
        ["--served-model-name", MODEL],
        ["--host", "127.0.0.1"],
        ["--port", String(port)],
        ["--max-model-len", String(WINDOW)],
        ["--distributed-executor-backend", "scripted_executor.ScriptedExecutor"],
        ["--enforce-eager", ...(isGrpc ? [] : ["--enable-auto-tool-choice"]), ...flags],
      ].flat(),
      env: {
        ...OFFLINE,
        SCRIPT_URL: script.url,
        PYTHONDONTWRITEBYTECODE: undefined,
        // A forked engine need not import PyTorch a second time.
        VLLM_WORKER_MULTIPROC_METHOD: "fork",
        VLLM_CACHE_ROOT: join(dirname(python), "../cache"),
        VLLM_CONFIG_ROOT: folder,
        VLLM_USE_RUST_FRONTEND: "0",
        ...env,
      },
      ...(isGrpc
        ? { readyOutput: "Server is ready to accept requests" }
        : { readyUrl: `${url}/health` }),
      startTimeoutMs: START_TIMEOUT_MS,
    });
  }, START_TIMEOUT_MS + 20_000);

  afterAll(async () => {
    await server?.stop();
    script?.stop();
    if (folder) await rm(folder, { recursive: true });
  });

  return (protocol: string, settings = {}): Target => ({
    upstream: {
      urls: [url],
      protocol,
      ...(["chat", "responses"].includes(protocol) ? { profile: "vllm" } : { tokenizer: folder }),
      ...settings,
    },
    model: MODEL,
    window: WINDOW,
    script,
  });
}
