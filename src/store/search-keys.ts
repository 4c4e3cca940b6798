import type { JsonObject } from "../base/json.ts";

// Columns that only repeat a part of a row's body, so that an index can find it.

/** Within what every database takes in one entry of an index. */
const KEY_LENGTH = 200;

export function searchKey(text: string): string {
  return text.slice(0, KEY_LENGTH).replace(/[\0\p{Cs}]/gu, "\ufffd");
}

export function modelKeyOf({ model }: { model?: unknown }): string | null {
  return typeof model === "string" ? searchKey(model) : null;
}

/** What ties a call to its output, or a request for approval to its answer. */
export function callKeyOf(item: JsonObject): string | null {
  const key = item.type === "mcp_approval_response" ? item.approval_request_id : item.call_id;
  return typeof key === "string" ? searchKey(key) : null;
}
