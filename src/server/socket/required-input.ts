import { type Call, type Item, isCall, isCallOutput } from "../../protocol/items.ts";
import type { JsonObject } from "../../protocol/json.ts";
import { isApprovalRequest } from "../../protocol/mcp.ts";

/** The start of an input item, which the client completes with a result or a decision. */
export type Stub = JsonObject;

/** What a response's client has to send before the model can go on. */
export function requiredInputOf(output: Item[]): Stub[] {
  const answered = new Set(output.filter(isCallOutput).map(({ call_id }) => call_id));

  return output.flatMap((item) => {
    if (item.status === "incomplete" || item.async === true) return [];
    if (isCall(item)) return answered.has(item.call_id) ? [] : [stubFor(item)];
    if (!isApprovalRequest(item.type)) return [];
    return [{ type: "mcp_approval_response", approval_request_id: item.id }];
  });
}

function stubFor({ type, call_id, name }: Call): Stub {
  const outputType: string = `${type}_output`;
  switch (outputType) {
    case "function_call_output":
      return { type: outputType, call_id, name };
    case "tool_search_call_output":
      return { type: "tool_search_output", call_id, execution: "client" };
    default:
      return { type: outputType, call_id };
  }
}
