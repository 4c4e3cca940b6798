import type { JsonObject } from "../../../base/json.ts";
import { ITEM_KINDS } from "../../../protocol/item-kinds.ts";
import { type Call, type Item, isCall, isCallOutput } from "../../../protocol/items.ts";

/** The start of an input item, which the client completes with a result or a decision. */
export type Stub = JsonObject;

/** What a response's client has to send before the model can go on. */
export function requiredInputOf(output: Item[]): Stub[] {
  const answered = new Set(output.filter(isCallOutput).map(({ call_id }) => call_id));

  return output.flatMap((item) => {
    if (item.status === "incomplete" || item.async === true) return [];
    if (isCall(item)) return answered.has(item.call_id) ? [] : [stubFor(item)];
    if (item.type !== "mcp_approval_request") return [];
    return [{ type: "mcp_approval_response", approval_request_id: item.id }];
  });
}

function stubFor({ type: callType, call_id, name }: Call): Stub {
  const type = ITEM_KINDS[callType].output;
  if (type === "function_call_output") return { type, call_id, name };
  return type === "tool_search_output" ? { type, call_id, execution: "client" } : { type, call_id };
}
