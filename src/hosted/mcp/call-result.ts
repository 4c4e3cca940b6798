import { isJsonObject } from "../../base/json.ts";
import { measureJson } from "../../base/sliced-json.ts";
import type { TimeSlicer } from "../../base/time-slicer.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import type { Item } from "../../protocol/items.ts";
import type { Entry, NativeState } from "../../turn/history/entry.ts";
import { INTERRUPTED } from "../../turn/history/pair-calls.ts";
import { type McpCall, mcpError, mcpItem } from "./schemas.ts";
import type { ToolResult } from "./tool-server.ts";

export const RESULT_LOST = "The call succeeded. Its result is no longer at hand.";

// The result of an `mcp_call` is in its item or, if a client replayed the item without it, in the
// item's native state.

/** The result in the item itself. Undefined if it has none, or is no `mcp_call`. */
export function statedResult(item: Item): string | undefined {
  const call = asCall(item);
  return call && textIn(call);
}

/** The result that the model is shown. Undefined for a call that was cut, and so never ran. */
export async function shownResult(
  call: McpCall,
  native: NativeState | undefined,
  slicer: TimeSlicer,
): Promise<string | undefined> {
  const text = textIn(call) ?? native?.result;
  if (text !== undefined) return text;
  if (call.status === "completed") return RESULT_LOST;
  if (call.status === "failed") return "The call failed.";
  // A client may have written these arguments, so they are not safe to parse.
  return (await measureJson(call.arguments, slicer)).closed ? INTERRUPTED : undefined;
}

/** The stored result of a call that Callsign ran, in the form in which its server gave it. */
export function storedResult({ item, native }: Entry): ToolResult | undefined {
  const call = native?.isHosted && asCall(item);
  if (!call) return undefined;

  const error = mcpError.safeParse(call.error).data;
  if (error) return { error };

  const text = call.output ?? native?.result;
  if (text === undefined) return undefined;
  if (call.status !== "failed") return { content: { text, media: native?.media ?? [] } };
  return { error: { type: "mcp_tool_execution_error", content: text } };
}

function asCall(item: Item): McpCall | undefined {
  const parsed = parseFast(mcpItem, item).data;
  return parsed?.type === "mcp_call" ? parsed : undefined;
}

function textIn({ error, output }: McpCall): string | undefined {
  return error ? describeError(error) : (output ?? undefined);
}

export function describeError(error: unknown): string {
  const said = isJsonObject(error) ? (error.content ?? error.message) : error;
  return `Error: ${typeof said === "string" ? said : JSON.stringify(said)}`;
}
