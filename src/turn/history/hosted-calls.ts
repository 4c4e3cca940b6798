import type { Item } from "../../protocol/items.ts";
import { isFromModel } from "../../protocol/items.ts";
import type { PastCall, PastCalls } from "../tools/hosted-tool.ts";
import type { Entry } from "./entry.ts";
import type { HistoryDependencies } from "./load.ts";

// Calls that Callsign ran itself are stored as their tools' own items, such as `mcp_call`. A model
// is shown them as function calls with outputs, which every upstream understands.

/**
 * Gives replayed items the state that was stored with their originals. A web search has no field
 * for its result, and the Agents SDK replays an MCP call without its result.
 */
export async function restoreHostedState(
  input: Entry[],
  { store, limits, hostedTools }: HistoryDependencies,
): Promise<Entry[]> {
  const toolOf = ({ item, native }: Entry) =>
    native || !isFromModel(item)
      ? undefined
      : hostedTools.find(({ itemTypes }) => itemTypes.has(item.type));
  const ids = input.filter(toolOf).map(({ item }) => item.id);
  if (ids.length === 0) return input;

  const originals = await store.findItems(ids, limits.history_bytes);
  return input.map((entry) => {
    const tool = toolOf(entry);
    const { item, native } = originals.get(entry.item.id) ?? {};
    if (!tool || !native?.isHosted || item?.type !== entry.item.type) return entry;

    const hasResult = tool.resultIn?.(entry.item) !== undefined;
    const result = hasResult ? undefined : (native.result ?? tool.resultIn?.(item));
    return { item: entry.item, native: { ...native, result } };
  });
}

/**
 * Replaces each hosted item with its function call, or with nothing. The outputs follow the reply
 * that made the calls or, if the end of that reply is unknown, the last of its calls.
 */
export function asFunctionCalls(entries: Entry[], hosted: PastCalls): Entry[] {
  const ids = new Set(entries.map(({ item }) => item.id));
  const result: Entry[] = [];
  const outputs: Entry[] = [];
  let replyEnd: string | undefined;

  for (const entry of entries) {
    const call = hosted.get(entry);
    if (call) {
      result.push({ item: callOf(entry.item.id, call), native: entry.native });
      outputs.push({ item: outputOf(entry.item.id, call) });
      replyEnd = entry.native?.replyEnd;
      if (replyEnd !== undefined && !ids.has(replyEnd)) replyEnd = undefined;
    } else if (!hosted.has(entry)) {
      const followsCalls = replyEnd === undefined && entry.item.type !== "function_call";
      if (followsCalls) result.push(...outputs.splice(0));
      result.push(entry);
    }
    if (entry.item.id !== replyEnd) continue;
    result.push(...outputs.splice(0));
    replyEnd = undefined;
  }
  return [...result, ...outputs];
}

function callOf(id: string, { name, arguments: given }: PastCall): Item {
  return { type: "function_call", id, call_id: id, name, arguments: given, status: "completed" };
}

function outputOf(id: string, { result: output }: PastCall): Item {
  return {
    type: "function_call_output",
    id: `${id}_output`,
    call_id: id,
    output,
    status: "completed",
  };
}
