import { randomUUID } from "node:crypto";
import * as z from "zod";
import { asProtobufField, readVarints } from "../../../../formats/encoding/notation.ts";
import type { Sampling } from "../../../../formats/sampling.ts";
import { ApiError } from "../../../../protocol/errors.ts";
import type { Generation, GenerationEnd, TokenSink } from "../../engine.ts";
import { readFinish } from "../../engine.ts";
import type { GrpcClient } from "./grpc-client.ts";
import type { GrpcService } from "./services.ts";

/**
 * The protobuf field numbers of `GenerateRequest.tokenized` and of its `input_ids`, in both
 * services.
 */
const [TOKENIZED, INPUT_IDS] = [2, 2];

const ids = z.array(z.number()).default([]);

// A field that holds its zero value is absent on the wire.
const generateResponse = z.object({
  chunk: z.object({ token_ids: ids }).optional(),
  complete: z
    .object({
      output_ids: ids,
      finish_reason: z.string().optional(),
      cached_tokens: z.number().optional(),
    })
    .optional(),
});

/** Runs one generation over gRPC, and reads its messages to the end. */
export async function generate(
  client: GrpcClient,
  service: GrpcService,
  generation: Generation,
  sink: TokenSink,
): Promise<GenerationEnd> {
  const { errors, upstream } = client;
  const { prompt, sampling, constraint } = generation;
  let hasStreamed = false;
  let finish: GenerationEnd | undefined;

  function onMessage(message: unknown): void {
    sink.tap?.received(Buffer.from(`${JSON.stringify(message)}\n`));
    const { chunk, complete } = generateResponse.parse(message);
    // After chunks, the last message only repeats the ids of the last one.
    const fresh = chunk?.token_ids ?? (hasStreamed ? [] : (complete?.output_ids ?? []));
    hasStreamed ||= fresh.length > 0;
    if (fresh.length > 0) sink.tokens(fresh);
    if (!complete) return;

    const { finish_reason: reason, cached_tokens } = complete;
    // Older releases of SGLang's servicer drop the status and the message of this refusal. The
    // message here is worded like SGLang's own, so that a looser schema is tried.
    if (reason === "abort" && constraint && !hasStreamed && service.mayAbortOverGrammar) {
      const message = "It aborted at once, as it does when it has failed to compile a grammar.";
      throw errors.fromFrame({ message, status: 400 });
    }
    finish = { ...readFinish(reason ?? "", errors), cachedTokens: cached_tokens };
  }

  checkRanges(sampling, upstream.name);
  const request_id = randomUUID();
  const maxTokens = generation.maxTokens && Math.min(generation.maxTokens, MAX_INT32);
  const request = {
    request_id,
    ...service.generateRequest({ ...generation, maxTokens }, upstream.name),
  };
  sink.tap?.sent({
    protocol: upstream.protocol,
    path: "Generate",
    body: JSON.stringify({ ...request, tokenized: { input_ids: readVarints(prompt) } }),
  });

  const moreFields = asProtobufField(TOKENIZED, asProtobufField(INPUT_IDS, prompt.bytes));
  const options = { ...sink, onMessage, moreFields, timeout: "first_byte" } as const;
  try {
    await client.call(service.method("Generate"), request, options);
  } catch (error) {
    if (finish) return finish;
    abort(client, service, request_id);
    throw error;
  }
  if (!finish) throw errors.unfinished();
  return finish;
}

/** Sends `Abort` as a precaution. Cancelling the call should be enough, so a failure is ignored. */
function abort(client: GrpcClient, service: GrpcService, requestId: string): void {
  const options = { onMessage() {}, timeout: "connect" } as const;
  client.call(service.method("Abort"), service.abortRequest(requestId), options).catch(() => {});
}

const MAX_INT32 = 2 ** 31 - 1;

interface OptionRange {
  option: keyof Sampling;
  min: number;
  max: number;
  isInteger?: boolean;
}

/** The values that protobuf's 32-bit fields can hold, and that a sampler can compute with. */
const RANGES: OptionRange[] = [
  { option: "temperature", min: 0, max: 1e6 },
  { option: "top_p", min: 0, max: 1 },
  { option: "top_k", min: -1, max: MAX_INT32, isInteger: true },
  { option: "min_p", min: 0, max: 1 },
  { option: "frequency_penalty", min: -2, max: 2 },
  { option: "presence_penalty", min: -2, max: 2 },
  { option: "repetition_penalty", min: 1e-6, max: 1e6 },
  { option: "seed", min: -MAX_INT32 - 1, max: MAX_INT32, isInteger: true },
];

/**
 * Refuses an option that is out of range, wherever it was set. Protobuf would wrap or round it in
 * silence, and over gRPC SGLang passes it to its sampler unchecked.
 */
function checkRanges(sampling: Sampling, upstream: string): void {
  for (const { option, min, max, isInteger } of RANGES) {
    const value = sampling[option];
    if (value === undefined) continue;
    if (value >= min && value <= max && (!isInteger || Number.isInteger(value))) continue;

    const range = `${isInteger ? "an integer" : "a number"} from ${min} to ${max}`;
    const message = `Invalid '${option}': upstream '${upstream}' takes ${range}, and not ${value}.`;
    throw new ApiError("invalidValue", message, { param: option });
  }
}
