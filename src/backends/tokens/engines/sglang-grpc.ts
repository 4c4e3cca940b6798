import { createHash, randomUUID } from "node:crypto";
import * as z from "zod";
import { parseJson } from "../../../protocol/json.ts";
import { unsupported } from "../../../protocol/request.ts";
import { toStructuralTag } from "../constraints/structural-tag.ts";
import { asProtobufField, readVarints } from "../encoding/notation.ts";
import type { Engine, Finish, Generation, ServedModel } from "../engine.ts";
import { samplingIn } from "../sampling.ts";
import type { GrpcClient } from "./grpc-client.ts";

/** The numbers of `GenerateRequest.tokenized` and of its `input_ids`. */
const [TOKENIZED, INPUT_IDS] = [2, 2];

// A field that holds its zero value is absent on the wire.
const [text, number] = [z.string().optional(), z.number().optional()];
const ids = z.array(z.number()).default([]);

const generateResponse = z.object({
  chunk: z.object({ token_ids: ids }).optional(),
  complete: z
    .object({
      output_ids: ids,
      finish_reason: text,
      completion_tokens: number,
      cached_tokens: number,
    })
    .optional(),
});

const modelInfo = z
  .object({
    model_path: text,
    served_model_name: text,
    model_type: text,
    architectures: z.array(z.string()).optional(),
    max_context_length: number,
    max_req_input_len: number,
    eos_token_ids: ids,
    default_sampling_params_json: text,
  })
  .transform(
    (info): ServedModel => ({
      name: info.served_model_name || info.model_path || "default",
      path: info.model_path,
      architecture: [info.model_type, ...(info.architectures ?? [])].join(" ").trim() || undefined,
      // The engine's memory may hold fewer tokens than the model's window.
      window: info.max_req_input_len || info.max_context_length || undefined,
      stopIds: info.eos_token_ids.filter((id) => id >= 0),
      sampling: samplingIn(parseJson(info.default_sampling_params_json ?? "")),
    }),
  );

const health = z.object({ healthy: z.boolean().optional(), message: text });
const tokenizerChunk = z.object({ data: z.instanceof(Uint8Array).optional(), sha256: text });

/** SGLang's scheduler, as `--smg-grpc-mode` serves it. */
export function sglangGrpc(client: GrpcClient): Engine {
  const { errors, upstream } = client;

  return {
    notation: "protobuf",
    constrainsText: true,
    close: () => client.close(),

    async describe() {
      const models: ServedModel[] = [];
      const onMessage = (message: unknown) => models.push(modelInfo.parse(message));
      await client.call("GetModelInfo", {}, { onMessage, patience: "connect", mayLack: true });
      return models;
    },

    checkHealth() {
      function onMessage(reply: unknown): void {
        const { healthy, message } = health.parse(reply);
        if (!healthy)
          throw errors.failure(`says that it is unhealthy: ${message ?? "(no reason)"}`);
      }
      return client.call("HealthCheck", {}, { onMessage, patience: "connect" });
    },

    async fetchTokenizer() {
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
      await client.call("GetTokenizer", {}, { onMessage, patience: "first_byte", mayLack: true });

      const zip = Buffer.concat(pieces);
      if (digest && digest !== createHash("sha256").update(zip).digest("hex")) {
        throw errors.failure("sent a tokenizer that does not match its own checksum.");
      }
      return size > 0 ? zip : undefined;
    },

    async generate(generation, listener) {
      if (generation.sampling.seed !== undefined) {
        throw unsupported("seed", `Upstream '${upstream.name}' speaks gRPC, which carries none.`);
      }
      let hasStreamed = false;
      let finish: Finish | undefined;

      function onMessage(message: unknown): void {
        listener.tap?.received(Buffer.from(`${JSON.stringify(message)}\n`));
        const { chunk, complete } = generateResponse.parse(message);
        // After chunks, the last message only repeats the ids of the last one.
        const fresh = chunk?.token_ids ?? (hasStreamed ? [] : (complete?.output_ids ?? []));
        hasStreamed ||= fresh.length > 0;
        if (fresh.length > 0) listener.tokens(fresh);
        if (!complete) return;

        const { finish_reason: reason, completion_tokens, cached_tokens } = complete;
        if (reason !== "stop" && reason !== "length") throw errors.unfinished(reason);
        const wasCut = reason === "length";
        finish = { wasCut, outputTokens: completion_tokens, cachedTokens: cached_tokens };
      }

      const request_id = randomUUID();
      const moreFields = asProtobufField(
        TOKENIZED,
        asProtobufField(INPUT_IDS, generation.prompt.bytes),
      );
      const options = { ...listener, onMessage, moreFields, patience: "first_byte" } as const;
      const request = { request_id, ...requestOf(generation) };
      listener.tap?.sent({
        protocol: upstream.protocol,
        path: "Generate",
        body: JSON.stringify({
          ...request,
          tokenized: { input_ids: readVarints(generation.prompt) },
        }),
      });
      try {
        await client.call("Generate", request, options);
      } catch (error) {
        if (finish) return finish;
        // Cancelling the call should be enough, so whether this arrives does not matter.
        const abort = { request_id, reason: "The reply is no longer wanted" };
        client.call("Abort", abort, { onMessage() {}, patience: "connect" }).catch(() => {});
        throw error;
      }
      if (!finish) throw errors.unfinished();
      return finish;
    },
  };
}

function requestOf({ maxTokens, stopIds, sampling, constraint }: Generation) {
  return {
    sampling_params: {
      ...sampling,
      max_new_tokens: maxTokens,
      stop_token_ids: stopIds,
      structural_tag: constraint && toStructuralTag(constraint),
      n: 1,
    },
    logprob_start_len: -1,
    stream: true,
  };
}
