import type { Item } from "../../protocol/items.ts";
import { isJsonObject } from "../../protocol/json.ts";
import { type McpItem, type McpListedTool, mcpItem } from "../../protocol/mcp.ts";
import type { Entry } from "../entry.ts";
import type { Context } from "../pair-calls.ts";
import { shownResult } from "./call-result.ts";
import type { HostedNames } from "./hosted-names.ts";
import { type Approved, type Leniency, readApprovals } from "./read-approvals.ts";

/** A server's tools, as the history last listed them. */
export interface PastList {
  tools: McpListedTool[];
  scope: string | undefined;
}

/** What a history says of the servers, beyond what the model is shown. */
interface HostedPast {
  /** By the server's label. */
  lists: Map<string, PastList>;
  approved: Approved[];
}

interface Exchange {
  id: string;
  name: string;
  arguments: string;
  result: string;
}

/**
 * Rewrites the calls that Callsign ran as function calls with their outputs, which every upstream
 * knows. The items of a server that an upstream runs itself, whose label is `foreign`, stay as they are.
 */
export function lowerHosted(
  context: Context,
  foreign: Set<unknown>,
  names: HostedNames,
  leniency: Leniency,
): { context: Context; past: HostedPast } {
  if (!context.stored.some(mayBeHosted) && !context.input.some(mayBeHosted)) {
    return { context, past: { lists: new Map(), approved: [] } };
  }

  const own = ownItems([...context.stored, ...context.input], foreign);
  const stored = new Set(own.size > 0 ? context.stored : []);
  const { approved, denials } = readApprovals(own, stored, leniency);
  const past: HostedPast = { lists: new Map(), approved };
  const { results, moved } = approvedResults(own);

  function exchangeOf(entry: Entry): Exchange | undefined {
    const item = own.get(entry);
    if (item?.type === "mcp_list_tools" && !item.error)
      past.lists.set(item.server_label, { tools: item.tools, scope: entry.native?.scope });
    if (item?.type !== "mcp_call" && item?.type !== "mcp_approval_request")
      return searchIn(entry, names);

    const result =
      item.type === "mcp_call"
        ? shownResult(item, entry.native)
        : (results.get(item.id) ?? denials.get(item.id));
    if (result === undefined || moved.has(entry)) return undefined;
    const name = names.ofTool(item.server_label, item.name);
    return { id: item.id, name, arguments: item.arguments, result };
  }

  /** Outputs follow the reply that made their calls. If its end is unknown, the last of the calls. */
  function lower(entries: Entry[]): Entry[] {
    const lowered: Entry[] = [];
    const outputs: Entry[] = [];
    let ids: Set<string> | undefined;
    let end: string | undefined;

    for (const entry of entries) {
      const exchange = exchangeOf(entry);
      if (exchange) {
        lowered.push({ item: callOf(exchange), native: entry.native });
        outputs.push({ item: outputOf(exchange) });
        ids ??= new Set(entries.map(({ item }) => item.id));
        end = entry.native?.replyEnd;
        if (end !== undefined && !ids.has(end)) end = undefined;
      } else if (!own.has(entry)) {
        if (end === undefined && entry.item.type !== "function_call")
          lowered.push(...outputs.splice(0));
        lowered.push(entry);
      }
      if (entry.item.id !== end) continue;
      lowered.push(...outputs.splice(0));
      end = undefined;
    }
    return [...lowered, ...outputs];
  }

  return { context: { stored: lower(context.stored), input: lower(context.input) }, past };
}

function mayBeHosted({ item, native }: Entry): boolean {
  return item.type.startsWith("mcp_") || native?.result !== undefined;
}

function ownItems(entries: Entry[], foreign: Set<unknown>): Map<Entry, McpItem> {
  const own = new Map<Entry, McpItem>();
  const foreignIds = new Set<string>();

  for (const entry of entries) {
    if (!entry.item.type.startsWith("mcp_")) continue;
    const item = mcpItem.safeParse(entry.item).data;
    const isOwn =
      item?.type === "mcp_approval_response"
        ? !foreignIds.has(item.approval_request_id)
        : item && !foreign.has(item.server_label) && (!entry.native || entry.native.isHosted);
    if (item && isOwn) own.set(entry, item);
    else foreignIds.add(entry.item.id);
  }
  return own;
}

/**
 * An approved call is shown where the model asked for it, with that reply's reasoning and its other
 * calls. This gives the results by the requests' ids, and the calls that they were taken from.
 */
function approvedResults(own: Map<Entry, McpItem>) {
  const requests = new Set<unknown>();
  const results = new Map<unknown, string | undefined>();
  const moved = new Set<Entry>();

  for (const [entry, item] of own) {
    if (item.type === "mcp_approval_request") requests.add(item.id);
    if (item.type !== "mcp_call" || !requests.has(item.approval_request_id)) continue;
    results.set(item.approval_request_id, shownResult(item, entry.native));
    moved.add(entry);
  }
  return { results, moved };
}

/** A search's item has no field for what it found, so that is kept beside it. */
function searchIn({ item, native }: Entry, names: HostedNames): Exchange | undefined {
  const result = native?.result;
  if (result === undefined || !("action" in item) || !isJsonObject(item.action)) return undefined;
  const given = JSON.stringify({ query: item.action.query });
  return { id: item.id, name: names.search, arguments: given, result };
}

function callOf({ id, name, arguments: given }: Exchange): Item {
  return { type: "function_call", id, call_id: id, name, arguments: given, status: "completed" };
}

function outputOf({ id, result }: Exchange): Item {
  return {
    type: "function_call_output",
    id: `${id}_output`,
    call_id: id,
    output: result,
    status: "completed",
  };
}
