import { createHash } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import type { FastifyRequest } from "fastify";
import { asLongJson } from "../../base/long-json.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Fingerprint } from "../../protocol/turn-options.ts";
import type { TenantStore } from "../../turn/store.ts";
import type { RequestContext } from "../http/request-context.ts";

// A client that has lost a reply sends its request again. This file tells such a repeat from a new
// request, so that the turn does not run twice.

const KEY_HEADER = "idempotency-key";
const RETRY_COUNT_HEADER = "x-stainless-retry-count";
const MAX_KEY_LENGTH = 256;

/** How often a repeat looks whether the first request, which may be on another replica, has ended. */
const FIRST_POLL_MS = 25;
const LAST_POLL_MS = 1000;

/** Returns undefined for a request whose repeat could not be recognised, or would change nothing. */
export function fingerprintOf(
  { headers, body }: FastifyRequest,
  { store, conversation }: CreateRequest,
): Promise<Fingerprint> | undefined {
  const key = store === false ? undefined : headers[KEY_HEADER]?.toString();
  if (!key && !conversation) return undefined;
  if (key && key.length > MAX_KEY_LENGTH) {
    const message = `An Idempotency-Key may have ${MAX_KEY_LENGTH} characters. Send a shorter one.`;
    throw new ApiError("invalidValue", message);
  }
  return digestRequest(body, key);
}

async function digestRequest(body: unknown, key: string | undefined): Promise<Fingerprint> {
  const pieces = (await asLongJson({ body })?.toBuffers()) ?? [JSON.stringify({ body })];
  return { body: digestOf(pieces), key: key ? digestOf([key]) : undefined };
}

function digestOf(pieces: (string | Buffer)[]): string {
  const hash = createHash("sha256");
  for (const piece of pieces) hash.update(piece);
  return hash.digest("base64url");
}

/**
 * Calls `run` unless a response is stored under the key, and then returns that one's id. While
 * another request with the key is running, this waits for it.
 */
export async function runOnce(
  { key, body }: Required<Fingerprint>,
  store: TenantStore,
  context: RequestContext,
  run: (context: RequestContext) => Promise<void>,
): Promise<string | undefined> {
  const { signal } = context.controller;
  let lock = await store.lockKey(key);
  for (let ms = FIRST_POLL_MS; !lock; ms = Math.min(2 * ms, LAST_POLL_MS)) {
    await pause(ms, undefined, { signal });
    lock = await store.lockKey(key);
  }

  try {
    const earlier = await store.findTurnByKey(key);
    signal.throwIfAborted();
    // The turn goes on if its client leaves, because that client will come back for the response.
    if (!earlier) await run({ ...context, controller: new AbortController() });
    if (!earlier || earlier.body === body) return earlier?.responseId;
    throw new ApiError(
      "keyReused",
      "This Idempotency-Key was used with another body. Send the same body, or a new key.",
    );
  } finally {
    await lock.release();
  }
}

/**
 * Returns the id of the conversation's latest turn, if an SDK's retry was refused only because that
 * turn was its own first try, and else throws the refusal. A retry that is not refused has run, since
 * a user may say the same thing twice.
 */
export async function findFirstTry(
  refusal: unknown,
  { headers }: FastifyRequest,
  { conversation, fingerprint }: CreateRequest,
  store: TenantStore,
): Promise<string> {
  const isRetry = Number(headers[RETRY_COUNT_HEADER]) > 0;
  // Another refusal may come while the first try is running, and is not yet the latest turn.
  const contradictsHistory = refusal instanceof ApiError && refusal.kind === "inconsistentItems";
  const latest =
    conversation && isRetry && contradictsHistory && (await store.findLatestTurn(conversation));
  if (latest && latest.body === fingerprint?.body) return latest.responseId;
  throw refusal;
}
