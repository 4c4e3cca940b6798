import { randomUUID } from "node:crypto";
import * as z from "zod";
import { asProtobufField, readVarints } from "../../../../formats/encoding/notation.ts";
import type { Finish, Generation, Listener } from "../../engine.ts";
import { readFinish } from "../read-finish.ts";
import { checkRanges, MAX_INT32 } from "./check-ranges.ts";
import type { GrpcClient } from "./grpc-client.ts";
import type { Service } from "./services.ts";

/** The numbers of `GenerateRequest.tokenized` and of its `input_ids`, in both services. */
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
  service: Service,
  generation: Generation,
  listener: Listener,
): Promise<Finish> {
  const { errors, upstream } = client;
  const { prompt, sampling, constraint } = generation;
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
  listener.tap?.sent({
    protocol: upstream.protocol,
    path: "Generate",
    body: JSON.stringify({ ...request, tokenized: { input_ids: readVarints(prompt) } }),
  });

  const moreFields = asProtobufField(TOKENIZED, asProtobufField(INPUT_IDS, prompt.bytes));
  const options = { ...listener, onMessage, moreFields, patience: "first_byte" } as const;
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

/** Cancelling the call should be enough, so whether this arrives does not matter. */
function abort(client: GrpcClient, service: Service, requestId: string): void {
  const options = { onMessage() {}, patience: "connect" } as const;
  client.call(service.method("Abort"), service.abortRequest(requestId), options).catch(() => {});
}
