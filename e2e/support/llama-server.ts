import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chatmlWeatherModel } from "./scripted-model/chatml-weather.ts";
import { encodeModel, type ScriptedModel } from "./scripted-model/model-file.ts";
import { findFreePort, startServerProcess } from "./server-process.ts";

interface LlamaServerOptions {
  /** In tokens, of about a byte each. Time grows with the square of a prompt: 24 kB takes 25 s. */
  contextSize?: number;
  scriptedModel?: ScriptedModel;
}

interface ModelFileOptions {
  modelFile: string;
  model: string;
  contextSize: number;
  /** Further flags for llama-server. */
  flags?: string[];
}

export interface LlamaServer {
  /** The origin, without `/v1`. */
  url: string;
  /** The name that the server lists its model under. */
  model: string;
  stop(): Promise<void>;
  kill(): Promise<void>;
  /** Starts it again after a kill, on the same port. */
  start(): Promise<void>;
}

/** Starts the llama-server at `path` on loopback, serving a scripted model. */
export async function startLlamaServer(
  path: string,
  { contextSize = 4096, scriptedModel = chatmlWeatherModel }: LlamaServerOptions = {},
): Promise<LlamaServer> {
  const folder = await mkdtemp(join(tmpdir(), "callsign-llama-"));
  const removeFolder = () => rm(folder, { recursive: true, force: true });

  try {
    const modelFile = join(folder, "model.gguf");
    await writeFile(modelFile, encodeModel(scriptedModel));
    const server = await serveModelFile(path, {
      modelFile,
      model: scriptedModel.name,
      contextSize,
    });

    return {
      ...server,
      async stop() {
        await server.stop();
        await removeFolder();
      },
    };
  } catch (error) {
    await removeFolder();
    throw error;
  }
}

/** Starts the llama-server at `path` on loopback, serving a GGUF file under the name `model`. */
export async function serveModelFile(
  path: string,
  { modelFile, model, contextSize, flags = [] }: ModelFileOptions,
): Promise<LlamaServer> {
  const port = await findFreePort();
  const url = `http://127.0.0.1:${port}`;
  const options = {
    command: path,
    args: [
      ["--model", modelFile],
      ["--alias", model],
      ["--host", "127.0.0.1"],
      ["--port", String(port)],
      ["--ctx-size", String(contextSize)],
      // One slot gets the whole context, and one thread leaves the other cores to other tests.
      ["--parallel", "1"],
      ["--threads", "1"],
      ["--cache-ram", "0"],
      ["--offline", "--no-ui"],
      flags,
    ].flat(),
    readyUrl: `${url}/health`,
  };
  let server = await startServerProcess(options);

  return {
    url,
    model,
    async kill() {
      await server.stop("SIGKILL");
    },
    async start() {
      server = await startServerProcess(options);
    },
    async stop() {
      await server.stop();
    },
  };
}

/** Serves all-MiniLM-L6-v2 at `/v1/embeddings`. It refuses an input of more than 512 tokens. */
export function serveEmbeddingModel(path: string, modelFile: string): Promise<LlamaServer> {
  const model = "all-MiniLM-L6-v2";
  return serveModelFile(path, { modelFile, model, contextSize: 512, flags: ["--embeddings"] });
}
