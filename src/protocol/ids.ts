import { randomFillSync } from "node:crypto";

/** The longest id that OpenAI accepts. */
export const MAX_ID_LENGTH = 64;

const RANDOM_BYTES = 12;

// One system call for random bytes serves many ids.
const pool = Buffer.alloc(RANDOM_BYTES * 256);
let used = pool.length;

/** It begins with the time, so that new ids lie together in an index, however large that is. */
export function mintId(prefix: string): string {
  if (used === pool.length) {
    randomFillSync(pool);
    used = 0;
  }
  used += RANDOM_BYTES;
  const seconds = Math.floor(Date.now() / 1000).toString(16);
  return `${prefix}_${seconds}${pool.toString("hex", used - RANDOM_BYTES, used)}`;
}

export const COMPACTION_PREFIX = "cmp";

const ITEM_PREFIXES = new Map([
  ["message", "msg"],
  ["reasoning", "rs"],
  ["function_call", "fc"],
  ["function_call_output", "fco"],
  ["custom_tool_call", "ctc"],
  ["custom_tool_call_output", "ctco"],
  ["apply_patch_call", "apc"],
  ["shell_call", "sh"],
  ["local_shell_call", "lsh"],
  ["tool_search_call", "tsc"],
  ["compaction", COMPACTION_PREFIX],
]);

export function mintItemId(type: string): string {
  return mintId(ITEM_PREFIXES.get(type) ?? "item");
}
