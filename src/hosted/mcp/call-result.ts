import { isJsonObject, parseJsonObject } from "../../base/json.ts";
import type { Item } from "../../protocol/items.ts";
import type { Entry, NativeState } from "../../turn/history/entry.ts";
import { INTERRUPTED } from "../../turn/history/pair-calls.ts";
import { type McpCall, mcpError, mcpItem } from "./schemas.ts";
import type { ToolResult } from "./tool-server.ts";

// An `mcp_call` has its result in its item or, if a client replayed it without, in its state.

/** What the item itself says. Undefined if it has no result, or is no `mcp_call`. */
export function statedResult(item: Item): string | undefined {
  const call = asCall(item);
  return call && textIn(call);
}

/** What the model is told. Undefined for a call that was cut, and so was never made. */
export function shownResult(call: McpCall, native: NativeState | undefined): string | undefined {
  const text = textIn(call) ?? native?.result;
  if (text !== undefined) return text;
  if (call.status === "completed") return "The call succeeded. Its result is no longer at hand.";
  if (call.status === "failed") return "The call failed.";
  return parseJsonObject(call.arguments) && INTERRUPTED;
}

/** The result of a call that Callsign made, as its server gave it, so that a repeat can have it. */
export function storedResult({ item, native }: Entry): ToolResult | undefined {
  const call = native?.isHosted && asCall(item);
  if (!call) return undefined;

  const error = mcpError.safeParse(call.error).data;
  if (error) return { error };

  const text = call.output ?? native?.result;
  if (text === undefined) return undefined;
  if (call.status !== "failed") return { output: text };
  return { error: { type: "mcp_tool_execution_error", content: text } };
}

function asCall(item: Item): McpCall | undefined {
  const parsed = mcpItem.safeParse(item).data;
  return parsed?.type === "mcp_call" ? parsed : undefined;
}

function textIn({ error, output }: McpCall): string | undefined {
  return error ? describeError(error) : (output ?? undefined);
}

export function describeError(error: unknown): string {
  const said = isJsonObject(error) ? (error.content ?? error.message) : error;
  return `Error: ${typeof said === "string" ? said : JSON.stringify(said)}`;
}
