import { TimeSlicer } from "../../base/time-slicer.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Entry, History } from "../../turn/history/entry.ts";
import type { PastCalls } from "../../turn/tools/hosted-tool.ts";
import { shownResult } from "./call-result.ts";
import type { McpItem } from "./schemas.ts";
import { mcpItem } from "./schemas.ts";

/** The MCP items of a history that are Callsign's own, parsed, in their order. */
export type McpItems = Map<Entry, McpItem>;

/** A server's tools, as the history last listed them. */
export interface PastList {
  tools: unknown[];
  scope: string | undefined;
}

/** Leaves out the items of connectors and of servers that an upstream ran itself. */
export async function ownItems(
  { stored, input }: History,
  { tools = [] }: CreateRequest,
): Promise<McpItems> {
  const connectors = new Set(
    tools.flatMap((tool) => (tool.connector_id ? [tool.server_label] : [])),
  );
  const own: McpItems = new Map();
  const foreignIds = new Set<string>();
  const slicer = new TimeSlicer();

  for (const entry of [...stored, ...input]) {
    if (!entry.item.type.startsWith("mcp_")) continue;
    if (slicer.isExhausted) await slicer.yield();
    const item = parseFast(mcpItem, entry.item).data;
    const isOwn =
      item?.type === "mcp_approval_response"
        ? !foreignIds.has(item.approval_request_id)
        : item && !connectors.has(item.server_label) && (!entry.native || entry.native.isHosted);
    if (item && isOwn) own.set(entry, item);
    else foreignIds.add(entry.item.id);
  }
  return own;
}

/** The latest list of each server, by its label. */
export function pastLists(items: McpItems): Map<string, PastList> {
  const lists = new Map<string, PastList>();
  for (const [{ native }, item] of items) {
    if (item.type !== "mcp_list_tools" || item.error) continue;
    lists.set(item.server_label, { tools: item.tools, scope: native?.scope });
  }
  return lists;
}

/**
 * An approved call is shown at the place of its approval request, so that it stays with the
 * reasoning and the other calls of the reply that asked for it.
 */
export async function pastCalls(
  items: McpItems,
  denials: Map<string, string>,
  nameOf: (label: string, tool: string) => string,
): Promise<PastCalls> {
  const slicer = new TimeSlicer();
  const requests = new Map<unknown, Entry>();
  const calls: PastCalls = new Map();

  for (const [entry, item] of items) {
    if (slicer.isExhausted) await slicer.yield();
    calls.set(entry, undefined);
    if (item.type !== "mcp_call" && item.type !== "mcp_approval_request") continue;

    const isCall = item.type === "mcp_call";
    if (!isCall) requests.set(item.id, entry);
    const result = isCall ? await shownResult(item, entry.native, slicer) : denials.get(item.id);
    if (result === undefined) continue;

    const place = (isCall && requests.get(item.approval_request_id)) || entry;
    const shown = items.get(place);
    const {
      server_label,
      name,
      arguments: given,
    } = shown?.type === "mcp_approval_request" ? shown : item;
    const media = isCall ? entry.native?.media : undefined;
    calls.set(place, { name: nameOf(server_label, name), arguments: given, result, media });
  }
  return calls;
}
