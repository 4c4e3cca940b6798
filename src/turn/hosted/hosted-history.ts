import { ApiError, quote } from "../../protocol/errors.ts";
import type { Item } from "../../protocol/items.ts";
import { isJsonObject, parseJsonObject } from "../../protocol/json.ts";
import {
  type ApprovalRequest,
  type McpItem,
  type McpListedTool,
  mcpItem,
} from "../../protocol/mcp.ts";
import type { Entry } from "../entry.ts";
import type { Context } from "../pair-calls.ts";
import { Toolbox } from "../tools/lowering/toolbox.ts";

export const SEARCH_FUNCTION = "web_search";

/** What a history says of the servers, beyond what the model is shown. */
export interface HostedPast {
  /** By the server's label. */
  lists: Map<string, McpListedTool[]>;
  /** Calls that have been approved, and not yet run. */
  approved: ApprovalRequest[];
}

interface Exchange {
  id: string;
  name: string;
  arguments: string;
  result: string;
}

const NAMER = new Toolbox([]);

/** The function by which the model knows a server's tool. */
export function functionName(label: string, name: string): string {
  return NAMER.nameOf({ type: "function", namespace: `mcp__${label}`, name });
}

/**
 * Rewrites the calls that Callsign ran as function calls with their outputs, which every upstream
 * knows. The items of a server that an upstream runs itself, as `isForeign` tells, stay as they are.
 */
export function lowerHosted(context: Context, isForeign: (label: string) => boolean) {
  const own = ownItems([...context.stored, ...context.input], isForeign);
  const past: HostedPast = { lists: new Map(), approved: [] };
  const denials = readApprovals([...own.values()], past);

  function exchangeOf(entry: Entry): Exchange | undefined {
    const item = own.get(entry);
    if (item?.type === "mcp_list_tools" && !item.error)
      past.lists.set(item.server_label, item.tools);
    if (item?.type !== "mcp_call" && item?.type !== "mcp_approval_request") return searchIn(entry);

    const result = item.type === "mcp_call" ? resultOf(item) : denials.get(item.id);
    const name = functionName(item.server_label, item.name);
    return result === undefined
      ? undefined
      : { id: item.id, name, arguments: item.arguments, result };
  }

  function lower(entries: Entry[]): Entry[] {
    const lowered: Entry[] = [];
    // Calls that stand together were made together, and their outputs follow the last of them.
    const outputs: Entry[] = [];
    for (const entry of entries) {
      const exchange = exchangeOf(entry);
      if (exchange) {
        lowered.push({ item: callOf(exchange), native: entry.native });
        outputs.push({ item: outputOf(exchange) });
      } else if (!own.has(entry)) {
        if (entry.item.type !== "function_call") lowered.push(...outputs.splice(0));
        lowered.push(entry);
      }
    }
    return [...lowered, ...outputs];
  }

  return { context: { stored: lower(context.stored), input: lower(context.input) }, past };
}

function ownItems(entries: Entry[], isForeign: (label: string) => boolean): Map<Entry, McpItem> {
  const own = new Map<Entry, McpItem>();
  const foreignIds = new Set<string>();

  for (const entry of entries) {
    if (!entry.item.type.startsWith("mcp_")) continue;
    const item = mcpItem.safeParse(entry.item).data;
    const isOwn =
      item?.type === "mcp_approval_response"
        ? !foreignIds.has(item.approval_request_id)
        : item && !isForeign(item.server_label) && (!entry.native || entry.native.isHosted);
    if (item && isOwn) own.set(entry, item);
    else foreignIds.add(entry.item.id);
  }
  return own;
}

/** Pairs requests with their answers. Returns what the model is told of each that was refused. */
function readApprovals(items: McpItem[], past: HostedPast): Map<string, string> {
  const unanswered = new Map<string, ApprovalRequest>();
  const approved = new Map<string, ApprovalRequest>();
  const denials = new Map<string, string>();

  for (const item of items) {
    if (item.type === "mcp_approval_request") unanswered.set(item.id, item);
    if (item.type === "mcp_call") approved.delete(item.approval_request_id ?? "");
    if (item.type !== "mcp_approval_response") continue;

    const request = unanswered.get(item.approval_request_id);
    if (!request)
      throw inconsistent(
        `No unanswered approval request has the id ${quote(item.approval_request_id)}.`,
      );
    unanswered.delete(request.id);
    if (item.approve) approved.set(request.id, request);
    else denials.set(request.id, `The user did not approve this call. ${item.reason ?? ""}`.trim());
  }

  const [open] = unanswered.keys();
  if (open)
    throw inconsistent(
      `The approval request ${quote(open)} has no 'mcp_approval_response'. Send one.`,
    );
  past.approved.push(...approved.values());
  return denials;
}

/** Undefined for a call that was cut before it was whole, and so was never made. */
function resultOf(call: Extract<McpItem, { type: "mcp_call" }>): string | undefined {
  if (call.error) return describeError(call.error);
  if (typeof call.output === "string") return call.output;
  return parseJsonObject(call.arguments) && "The call was interrupted before it returned a result.";
}

export function describeError(error: unknown): string {
  const said = isJsonObject(error) ? (error.content ?? error.message) : error;
  return `Error: ${typeof said === "string" ? said : JSON.stringify(said)}`;
}

/** A search's item has no field for what it found, so that is kept beside it. */
function searchIn({ item, native }: Entry): Exchange | undefined {
  const result = native?.result;
  if (result === undefined || !("action" in item) || !isJsonObject(item.action)) return undefined;
  const given = JSON.stringify({ query: item.action.query });
  return { id: item.id, name: SEARCH_FUNCTION, arguments: given, result };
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

function inconsistent(message: string): ApiError {
  return new ApiError("inconsistentItems", message, { param: "input" });
}
