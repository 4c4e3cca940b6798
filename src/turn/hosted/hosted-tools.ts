import { createHash } from "node:crypto";
import { ApiError, quote } from "../../protocol/errors.ts";
import {
  type ApprovalRequest,
  type McpListedTool,
  type McpTool,
  mcpTool,
  type ToolFilter,
} from "../../protocol/mcp.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Tool, ToolChoice } from "../../protocol/tools.ts";
import { family } from "../tools/list-tools.ts";
import type { PastList } from "./hosted-history.ts";
import type { Searcher, ToolHost, ToolServer } from "./tool-host.ts";

export interface NamedServer {
  tool: McpTool;
  server: ToolServer;
}

/** The tools of a request that Callsign runs itself. */
export interface HostedTools {
  /** By label. */
  servers: Map<string, NamedServer>;
  searcher: Searcher | undefined;
  /** The request without them, and with a `tool_choice` that names none of them. */
  bare: CreateRequest;
}

/** A connector is a provider's own, so it is left to an upstream that runs it. */
const isOurs = (tool: Tool) =>
  `${tool.type}` === "mcp" && "server_label" in tool && !tool.connector_id;

export const isSearch = ({ type }: { type: string }) => family(type) === "web_search";

/** Undefined if it has none. It throws the refusal of a server that may not be named. */
export function findHostedTools(request: CreateRequest, host: ToolHost): HostedTools | undefined {
  const tools = request.tools ?? [];
  const searcher = tools.some(isSearch) ? host.searcher() : undefined;
  const servers = new Map<string, NamedServer>();

  for (const [index, given] of tools.entries()) {
    if (!isOurs(given)) continue;
    const param = `tools[${index}]`;
    const tool = parseAt(param, given);
    if (servers.has(tool.server_label)) {
      const message = `Two MCP servers have the label ${quote(tool.server_label)}. Give each its own.`;
      throw new ApiError("invalidValue", message, { param: `${param}.server_label` });
    }
    servers.set(tool.server_label, { tool, server: host.serverFor(tool, param) });
  }
  if (servers.size === 0 && !searcher) return undefined;

  const rest = tools.filter((tool) => !isOurs(tool) && !(searcher && isSearch(tool)));
  const tool_choice = forcesClientTool(request.tool_choice) ? request.tool_choice : undefined;
  return { servers, searcher, bare: { ...request, tools: rest, tool_choice } };
}

export function forcesClientTool(choice: ToolChoice | undefined): boolean {
  return (
    typeof choice === "object" && !/^(allowed_tools|mcp)$/.test(choice.type) && !isSearch(choice)
  );
}

export function scopeOf({ server, tool }: NamedServer): string {
  const scope = JSON.stringify([server.address, tool.allowed_tools]);
  return createHash("sha256").update(scope).digest("base64url");
}

/** The lists of the history, other than those made for another address or another filter. */
export function usableLists({ servers }: HostedTools, past: Map<string, PastList>) {
  const lists = new Map<string, McpListedTool[]>();
  for (const [label, named] of servers) {
    const { tools, scope } = past.get(label) ?? {};
    const wanted = named.tool.allowed_tools?.tool_names ?? [];
    const isListed = (name: string) => tools?.some((listed) => listed.name === name);
    if (tools && (scope ? scope === scopeOf(named) : wanted.every(isListed)))
      lists.set(label, tools);
  }
  return lists;
}

/** It names the field and not its value, which may be a credential. */
function parseAt(param: string, tool: Tool): McpTool {
  const { data, error } = mcpTool.safeParse(tool);
  if (data) return data;
  const [{ path, message } = { path: [], message: "" }] = error.issues;
  const field = `${param}.${String(path[0])}`;
  throw new ApiError("invalidValue", `Invalid '${field}': ${message}.`, { param: field });
}

export function foreignLabels({ tools = [] }: CreateRequest): Set<unknown> {
  return new Set(tools.flatMap((tool) => (tool.connector_id ? [tool.server_label] : [])));
}

export function isAllowed(listed: McpListedTool, { allowed_tools }: McpTool): boolean {
  return !allowed_tools || matches(listed, allowed_tools);
}

/** As at OpenAI, a call needs approval unless the request says that it does not. */
export function needsApproval(listed: McpListedTool, { require_approval: rule }: McpTool): boolean {
  if (typeof rule !== "object") return rule !== "never";
  const names = (filter: ToolFilter | undefined) =>
    filter !== undefined &&
    (filter.tool_names ?? filter.read_only) !== undefined &&
    matches(listed, filter);
  return names(rule.always) || !names(rule.never);
}

function matches({ name, annotations }: McpListedTool, { tool_names, read_only }: ToolFilter) {
  const isReadOnly = annotations?.readOnlyHint === true;
  return (
    (tool_names?.includes(name) ?? true) && (read_only === undefined || read_only === isReadOnly)
  );
}

/** What an approval is for. Its id vouches for exactly this. */
export function subjectOf(
  { server }: NamedServer,
  call: Pick<ApprovalRequest, "name" | "arguments">,
): string {
  return JSON.stringify([server.address, call.name, call.arguments]);
}
