import * as z from "zod";
import type { WorkerClient } from "../backends/http/worker-client.ts";
import { parseJsonInSlices } from "../base/sliced-json.ts";
import { ApiError } from "../protocol/errors.ts";
import { MIB } from "../protocol/limits.ts";
import { unsupported } from "../protocol/request.ts";
import type { WorkerAttempt } from "../routing/failover.ts";
import type { MemoryAccount } from "../turn/memory.ts";

/** This is room for 16 vectors of the most dimensions that pgvector takes. */
const MAX_REPLY_BYTES = 8 * MIB;
const MAX_DIMENSIONS = 16_000;

/** llama-server answers 500 with the first of these. The others are those of text-embeddings-inference and OpenAI. */
const INPUT_TOO_LONG = /too large to process|must have less than \d+ tokens|maximum input length/i;

const isVector = (value: unknown) =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.length <= MAX_DIMENSIONS &&
  value.every((each) => typeof each === "number" && Number.isFinite(Math.fround(each)));

const embeddingsReply = z.object({
  data: z.array(z.object({ index: z.int().optional(), embedding: z.custom<number[]>(isVector) })),
});

export interface EmbeddingOptions {
  signal: AbortSignal;
  memory: MemoryAccount;
}

/**
 * Asks one worker for a vector of length 1 for each text. It returns undefined if a text is too long
 * for the model, since that is no fault of the worker's.
 */
export async function requestEmbeddings(
  attempt: WorkerAttempt,
  input: string[],
  options: EmbeddingOptions,
): Promise<Float32Array[] | undefined> {
  const { http, route } = attempt;
  if (!http) throw unsupported("model", `Upstream '${route.name}' has no /v1/embeddings.`);

  let reply: unknown;
  try {
    reply = await post(http, attempt, { model: route.model, input }, options);
  } catch (error) {
    const isTooLong =
      error instanceof ApiError &&
      (error.kind === "contextOverflow" || INPUT_TOO_LONG.test(error.message));
    if (isTooLong) return undefined;
    throw error;
  }

  const { data } = http.errors.parse(embeddingsReply, reply);
  const vectors = data.sort((one, other) => (one.index ?? 0) - (other.index ?? 0));
  if (
    vectors.length !== input.length ||
    new Set(data.map((each) => each.embedding.length)).size > 1
  ) {
    throw http.errors.failure("did not send one embedding of the same size for each input.");
  }
  return vectors.map(({ embedding }) => normalized(Float32Array.from(embedding)));
}

async function post(
  http: WorkerClient,
  { headers, abortIfWorkerDies }: WorkerAttempt,
  body: { model: string; input: string[] },
  { signal, memory }: EmbeddingOptions,
): Promise<unknown> {
  const pieces: Buffer[] = [];
  let length = 0;

  function write(piece: Buffer): void {
    if (length + piece.length > MAX_REPLY_BYTES) {
      throw http.errors.failure(`sent more than ${MAX_REPLY_BYTES} bytes of embeddings.`);
    }
    if (!memory.tryCharge(piece.length)) throw memory.refuse("embeddings");
    length += piece.length;
    pieces.push(piece);
  }

  try {
    await http.relay("embeddings", body, {
      signal: abortIfWorkerDies(signal),
      headers,
      reply: { accepted() {}, backlog: () => undefined },
      sink: { write, end() {}, isDone: false, isWhole: false },
    });
    return await parseJsonInSlices(Buffer.concat(pieces).toString()).catch(() => {
      throw http.errors.failure("sent embeddings that are not JSON.");
    });
  } finally {
    memory.release(length);
  }
}

/** Scales a vector to length 1. One of length 0 stays as it is. */
export function normalized(vector: Float32Array): Float32Array {
  const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
  return length > 0 ? vector.map((value) => value / length) : vector;
}
