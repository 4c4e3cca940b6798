import { createHash } from "node:crypto";
import * as z from "zod";
import { ApiError } from "../../../../protocol/errors.ts";
import { WorkerError } from "../../../failures/worker-error.ts";
import type { OpenEngine } from "../../engine.ts";
import { type FoundService, findService } from "./find-service.ts";
import { generate } from "./generate.ts";
import { GrpcClient } from "./grpc-client.ts";
import type { GrpcService } from "./services.ts";

const text = z.string().optional();
const health = z.object({ healthy: z.boolean().optional(), message: text });
const tokenizerChunk = z.object({ data: z.instanceof(Uint8Array).optional(), sha256: text });

/**
 * How the engines refuse `GetTokenizer` for a model that was loaded by its Hugging Face name. They
 * can zip only a local folder.
 */
const NO_TOKENIZER_FILES = /no tokenizer files found|tokenizer path is not configured/i;

/**
 * Connects to SGLang or vLLM, whichever answers, by the gRPC service that sgl-router defines for
 * it.
 */
export const openEngine: OpenEngine = (upstream, url, limits) => {
  const client = new GrpcClient(upstream, url, limits);
  let lastFound: GrpcService | undefined;

  async function find(): Promise<FoundService> {
    const found = await findService(client);
    lastFound = found.service;
    return found;
  }
  const service = async () => lastFound ?? (await find()).service;

  return {
    notation: "protobuf",
    constrainsText: true,
    describe: async () => (await find()).models,
    // A live process answers `find` at once, so a frozen one is noticed before the slow health
    // check.
    checkHealth: async () => checkHealth(client, (await find()).service),
    fetchTokenizer: async () => fetchTokenizer(client, await service()),
    close: () => client.close(),

    async generate(generation, sink) {
      try {
        return await generate(client, await service(), generation, sink);
      } catch (error) {
        // Another engine may have taken this one's address.
        if (error instanceof WorkerError && error.failureKind !== "busy") lastFound = undefined;
        throw error;
      }
    },
  };
};

function checkHealth(client: GrpcClient, service: GrpcService): Promise<void> {
  function onMessage(reply: unknown): void {
    const { healthy, message = "(no reason)" } = health.parse(reply);
    if (!healthy) throw client.errors.failure(`says that it is unhealthy: ${message}`);
  }
  // SGLang waits for its scheduler's next output, and itself gives up after 20 s.
  return client.call(service.method("HealthCheck"), {}, { onMessage, timeout: "first_byte" });
}

async function fetchTokenizer(client: GrpcClient, service: GrpcService) {
  const { errors } = client;
  const pieces: Uint8Array[] = [];
  let size = 0;
  let digest: string | undefined;

  function onMessage(message: unknown): void {
    const { data = new Uint8Array(), sha256 } = tokenizerChunk.parse(message);
    size += data.length;
    errors.checkLimit("upstream_reply_bytes", size);
    pieces.push(data);
    digest ||= sha256;
  }

  const options = { onMessage, timeout: "first_byte", isOptional: true } as const;
  try {
    await client.call(service.method("GetTokenizer"), {}, options);
  } catch (error) {
    if (error instanceof ApiError && NO_TOKENIZER_FILES.test(error.message)) return undefined;
    throw error;
  }

  const zip = Buffer.concat(pieces);
  if (digest && digest !== createHash("sha256").update(zip).digest("hex")) {
    throw errors.failure("sent a tokenizer that does not match its own checksum.");
  }
  return size > 0 ? zip : undefined;
}
