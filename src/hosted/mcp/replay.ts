import type { CreateRequest } from "../../protocol/request.ts";
import type { Entry, History } from "../../turn/history/entry.ts";
import type { PastCall, PastCalls } from "../../turn/tools/hosted-tool.ts";
import { shownResult } from "./call-result.ts";
import type { McpItem, McpListedTool } from "./schemas.ts";
import { mcpItem } from "./schemas.ts";

/** The MCP items of a history that are Callsign's own, parsed, in their order. */
export type McpItems = Map<Entry, McpItem>;

/** A server's tools, as the history last listed them. */
export interface PastList {
  tools: McpListedTool[];
  scope: string | undefined;
}

/** Leaves out the items of connectors and of servers that an upstream ran itself. */
export function ownItems({ stored, input }: History, { tools = [] }: CreateRequest): McpItems {
  const connectors = new Set(
    tools.flatMap((tool) => (tool.connector_id ? [tool.server_label] : [])),
  );
  const own: McpItems = new Map();
  const foreignIds = new Set<string>();

  for (const entry of [...stored, ...input]) {
    if (!entry.item.type.startsWith("mcp_")) continue;
    const item = mcpItem.safeParse(entry.item).data;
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
export function pastCalls(
  items: McpItems,
  denials: Map<string, string>,
  nameOf: (label: string, tool: string) => string,
): PastCalls {
  const requestIds = new Set<unknown>();
  const approvedResults = new Map<unknown, string | undefined>();
  const moved = new Set<Entry>();

  for (const [entry, item] of items) {
    if (item.type === "mcp_approval_request") requestIds.add(item.id);
    if (item.type !== "mcp_call" || !requestIds.has(item.approval_request_id)) continue;
    approvedResults.set(item.approval_request_id, shownResult(item, entry.native));
    moved.add(entry);
  }

  function callOf(entry: Entry, item: McpItem): PastCall | undefined {
    if (item.type !== "mcp_call" && item.type !== "mcp_approval_request") return undefined;
    const result =
      item.type === "mcp_call"
        ? shownResult(item, entry.native)
        : (approvedResults.get(item.id) ?? denials.get(item.id));
    if (result === undefined || moved.has(entry)) return undefined;
    return { name: nameOf(item.server_label, item.name), arguments: item.arguments, result };
  }
  return new Map([...items].map(([entry, item]) => [entry, callOf(entry, item)]));
}
