import type { JsonObject } from "../../base/json.ts";

// A search key is a column that copies part of a row's JSON body, so that it can be indexed.

/** This length fits in one index entry in both SQLite and PostgreSQL. */
const KEY_LENGTH = 200;

export function searchKey(text: string): string {
  return text.slice(0, KEY_LENGTH).replace(/[\0\p{Cs}]/gu, "\ufffd");
}

export function modelKeyOf({ model }: { model?: unknown }): string | null {
  return typeof model === "string" ? searchKey(model) : null;
}

/** Returns the key that links a call to its output, or an approval to its request. */
export function callKeyOf(item: JsonObject): string | null {
  const key = item.type === "mcp_approval_response" ? item.approval_request_id : item.call_id;
  return typeof key === "string" ? searchKey(key) : null;
}
