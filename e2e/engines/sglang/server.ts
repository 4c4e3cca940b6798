import { cp, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { findFreePort, startServerProcess } from "../../support/server-process.ts";
import { OFFLINE } from "../support/python-job.ts";
import { writeQwenFolder } from "../support/qwen-folder.ts";
import { type ScriptServer, startScriptServer } from "../support/script-server.ts";
import type { Target } from "../support/target.ts";

interface SglangOptions {
  /** gRPC is served by the last release that has `--smg-grpc-mode`. */
  transport: "http" | "grpc";
  flags: string[];
  /** Serves HTTP by SGLang's Rust server, with SGLang's own gRPC service beside it. */
  isRust?: boolean;
}

const MODEL = "scripted";
const CONTEXT_LENGTH = 1024;

/** SGLang is started from this name, which only the suite's own Hugging Face cache has. */
const HUB_NAME = "callsign/scripted";
const REVISION = "0".repeat(40);

/** The first start compiles thousands of Python files. */
const START_TIMEOUT_MS = 400_000;

/** The package on PyPI has no CPU kernels, so plain PyTorch does what is left of the work. */
const ON_CPU = [
  ["--device", "cpu"],
  ["--load-format", "dummy"],
  ["--attention-backend", "torch_native"],
  ["--sampling-backend", "pytorch"],
  ["--json-model-override-args", '{"num_hidden_layers": 1}'],
  ["--max-total-tokens", String(4 * CONTEXT_LENGTH)],
  // The scripted model counts a request's output, which overlapped scheduling updates a step late.
  ["--disable-overlap-schedule", "--skip-server-warmup"],
].flat();

/**
 * Runs SGLang with the scripted Qwen3 for the length of the current suite. The functions in the
 * result can be called once the suite's tests have begun.
 */
export function useSglang(python: string, { transport, flags, isRust }: SglangOptions) {
  let script: ScriptServer;
  let home: string;
  let folder: string;
  let url: string;
  let secondPort: string;
  let server: Awaited<ReturnType<typeof startServerProcess>>;
  const hubCache = () => join(home, "hub");

  beforeAll(async () => {
    script = await startScriptServer();
    home = await mkdtemp(join(tmpdir(), "callsign-sglang-"));
    folder = await storeInHubCache(hubCache());
    const port = await findFreePort();
    url = `${transport}://127.0.0.1:${port}`;

    const isGrpc = transport === "grpc";
    secondPort = String(await findFreePort());
    const packages = [import.meta.dirname, ...(isGrpc ? [join(dirname(python), "../legacy")] : [])];
    server = await startServerProcess({
      command: python,
      args: [
        ["-m", "sglang.launch_server", "--model-path", HUB_NAME],
        ["--served-model-name", MODEL],
        ["--host", "127.0.0.1"],
        ["--port", String(port)],
        ["--context-length", String(CONTEXT_LENGTH)],
        isGrpc ? ["--smg-grpc-mode", "--smg-http-sidecar-port", secondPort] : [],
        isRust ? ["--grpc-port", secondPort] : [],
        [...ON_CPU, ...flags],
      ].flat(),
      env: {
        ...OFFLINE,
        // This keeps the scheduler's own sockets on loopback.
        GLOO_SOCKET_IFNAME: "lo",
        HOME: home,
        HF_HUB_CACHE: hubCache(),
        PYTHONPATH: packages.join(delimiter),
        SGLANG_EXTERNAL_MODEL_PACKAGE: "scripted_models",
        SGLANG_RUST_SERVER: isRust ? "1" : "0",
        SCRIPT_URL: script.url,
        PYTHONDONTWRITEBYTECODE: undefined,
        OMP_NUM_THREADS: "1",
        TORCHDYNAMO_DISABLE: "1",
      },
      ...(isRust ? { readyUrl: `${url}/v1/models` } : { readyOutput: "The server is fired up" }),
      startTimeoutMs: START_TIMEOUT_MS,
    });
  }, START_TIMEOUT_MS + 20_000);

  afterAll(async () => {
    await server?.stop();
    script?.stop();
    if (home) await rm(home, { recursive: true });
  });

  const target = (protocol: string, settings = {}): Target => ({
    upstream: {
      urls: [url],
      protocol,
      ...(protocol.startsWith("sglang-") ? { tokenizer: folder } : { profile: "sglang" }),
      // Taking the likeliest token is much faster than drawing from the whole vocabulary.
      body: { temperature: 0 },
      ...settings,
    },
    model: MODEL,
    window: CONTEXT_LENGTH,
    script,
  });
  return { target, hubCache, ownGrpcUrl: () => `grpc://127.0.0.1:${secondPort}` };
}

/** Stores the model as Hugging Face's libraries would have. Returns the folder of its files. */
async function storeInHubCache(cache: string): Promise<string> {
  const model = join(cache, `models--${HUB_NAME.replace("/", "--")}`);
  await mkdir(join(model, "refs"), { recursive: true });
  await writeFile(join(model, "refs", "main"), REVISION);

  const [written, snapshot] = [await writeQwenFolder(), join(model, "snapshots", REVISION)];
  await cp(written, snapshot, { recursive: true });
  await rm(written, { recursive: true });
  return snapshot;
}
