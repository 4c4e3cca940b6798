import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { findFreePort, startServerProcess } from "../../support/server-process.ts";
import { writeQwenFolder } from "../support/qwen-folder.ts";
import { type ScriptServer, startScriptServer } from "../support/script-server.ts";
import type { Target } from "../support/target.ts";

const MODEL = "scripted";
const WINDOW = 1024;

/** The first start compiles thousands of Python files. */
const START_TIMEOUT_MS = 400_000;

/**
 * Runs `vllm serve --grpc` with the scripted executor for the length of the current suite. The
 * result gives the target, and can be called once the suite's tests have begun.
 */
export function useVllmGrpc(python: string) {
  let script: ScriptServer;
  let folder: string;
  let port: number;
  let server: Awaited<ReturnType<typeof startServerProcess>>;

  beforeAll(async () => {
    script = await startScriptServer();
    folder = await writeQwenFolder();
    port = await findFreePort();

    server = await startServerProcess({
      command: python,
      args: [
        [join(import.meta.dirname, "../vllm/serve.py"), "serve", folder, "--grpc"],
        ["--served-model-name", MODEL],
        ["--host", "127.0.0.1"],
        ["--port", String(port)],
        ["--max-model-len", String(WINDOW)],
        ["--distributed-executor-backend", "scripted_executor.ScriptedExecutor"],
        ["--enforce-eager"],
      ].flat(),
      env: {
        VLLM_NO_USAGE_STATS: "1",
        DO_NOT_TRACK: "1",
        HF_HUB_OFFLINE: "1",
        HF_HUB_DISABLE_TELEMETRY: "1",
        VLLM_HOST_IP: "127.0.0.1",
        SCRIPT_URL: script.url,
        PYTHONDONTWRITEBYTECODE: undefined,
        // The servicer's warm-up requests would mingle with those of the tests.
        SMG_VLLM_SERVICER_WARMUP: "off",
        VLLM_WORKER_MULTIPROC_METHOD: "fork",
        VLLM_CACHE_ROOT: join(dirname(python), "../cache"),
        VLLM_CONFIG_ROOT: folder,
      },
      readyOutput: "Server is ready to accept requests",
      startTimeoutMs: START_TIMEOUT_MS,
    });
  }, START_TIMEOUT_MS + 20_000);

  afterAll(async () => {
    await server?.stop();
    script?.stop();
    if (folder) await rm(folder, { recursive: true });
  });

  return (settings = {}): Target => ({
    upstream: { urls: [`grpc://127.0.0.1:${port}`], tokenizer: folder, ...settings },
    model: MODEL,
    window: WINDOW,
    script,
  });
}
