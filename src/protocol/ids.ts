import { randomBytes } from "node:crypto";
import { ITEM_KINDS, kindOf } from "./item-kinds.ts";

/** The longest id that OpenAI accepts. */
export const MAX_ID_LENGTH = 64;

const RANDOM_DIGITS = 24;

/** One call for random bytes serves this many ids. */
const POOL_SIZE = 256;
let pool = "";

/** An id begins with the time, so that new ids lie together in a database index. */
export function mintId(prefix: string): string {
  pool ||= randomBytes((POOL_SIZE * RANDOM_DIGITS) / 2).toString("hex");
  const random = pool.slice(0, RANDOM_DIGITS);
  pool = pool.slice(RANDOM_DIGITS);

  // `join` copies the text. A template string would keep the whole pool in memory.
  return [prefix, "_", Math.floor(Date.now() / 1000).toString(16), random].join("");
}

/** Whether a value has the form of a call's id from `mintId`. Others' ids may have that form too. */
export function looksLikeOwnCallId(id: unknown): boolean {
  return typeof id === "string" && /^call_[\da-f]{32}$/.test(id);
}

export const COMPACTION_PREFIX = ITEM_KINDS.compaction.idPrefix;

export function mintItemId(type: string): string {
  return mintId(kindOf(type).idPrefix ?? "item");
}
