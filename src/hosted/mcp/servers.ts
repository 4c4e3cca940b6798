import { createHash } from "node:crypto";
import { parseFast } from "../../base/zod-schemas.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import type { Tool } from "../../protocol/tools.ts";
import type { HostedTurn } from "../../turn/tools/hosted-tool.ts";
import type { ServerDirectory } from "./client/server-directory.ts";
import {
  checkCount,
  checkDeclaration,
  MAX_LISTED_TOOLS,
  MAX_NAME_LENGTH,
  MAX_SERVERS,
} from "./limits.ts";
import type { PastList } from "./replay.ts";
import {
  type ApprovalRequest,
  listedTools,
  type McpDeclaration,
  type McpListedTool,
  mcpDeclaration,
  type ToolFilter,
} from "./schemas.ts";
import type { ToolServer } from "./tool-server.ts";

export interface DeclaredServer {
  tool: McpDeclaration;
  server: ToolServer;
}

export function isOwnServer(tool: Tool): boolean {
  return tool.type === "mcp" && "server_label" in tool && !tool.connector_id;
}

/** The request's servers, by label. It throws for one that a request may not name. */
export function declaredServers(turn: HostedTurn, directory: ServerDirectory) {
  const { tools = [] } = turn.request;
  checkCount(tools.filter(isOwnServer).length, MAX_SERVERS, "MCP servers", "tools");
  const servers = new Map<string, DeclaredServer>();

  for (const [index, given] of tools.entries()) {
    if (!isOwnServer(given)) continue;
    const param = `tools[${index}]`;
    const tool = parseAt(param, given);
    if (servers.has(tool.server_label)) {
      const message = `Two MCP servers have the label ${quote(tool.server_label)}. Give each its own.`;
      throw new ApiError("invalidValue", message, { param: `${param}.server_label` });
    }
    servers.set(tool.server_label, { tool, server: directory.open(tool, param, turn) });
  }
  return servers;
}

export function scopeOf({ server, tool }: DeclaredServer): string {
  const scope = JSON.stringify([server.address, tool.allowed_tools]);
  return createHash("sha256").update(scope).digest("base64url");
}

/** The history's tool lists, except those that are too long, or for another address or filter. */
export function usableLists(servers: Map<string, DeclaredServer>, past: Map<string, PastList>) {
  const lists = new Map<string, McpListedTool[]>();
  for (const [label, declared] of servers) {
    const list = past.get(label);
    if (!list || list.tools.length > MAX_LISTED_TOOLS) continue;
    const tools = parseFast(listedTools, list.tools).data;
    if (tools && (list.scope ? list.scope === scopeOf(declared) : listsAllWanted(tools, declared)))
      lists.set(label, tools);
  }
  return lists;
}

function listsAllWanted(tools: McpListedTool[], { tool }: DeclaredServer): boolean {
  const listed = new Set(tools.map(({ name }) => name.slice(0, MAX_NAME_LENGTH + 1)));
  return (tool.allowed_tools?.tool_names ?? []).every((name) => listed.has(name));
}

/** Parses an `mcp` tool. Its error names the field but not the value, which may be a credential. */
function parseAt(param: string, tool: Tool): McpDeclaration {
  checkDeclaration(tool, param);
  const { data, error } = mcpDeclaration.safeParse(tool);
  if (data) return data;
  const [{ path, message } = { path: [], message: "" }] = error.issues;
  const field = `${param}.${String(path[0])}`;
  throw new ApiError("invalidValue", `Invalid '${field}': ${message}.`, { param: field });
}

export function allowedAmong(tools: McpListedTool[], { allowed_tools }: McpDeclaration) {
  return allowed_tools ? tools.filter(testOf(allowed_tools)) : tools;
}

/** As at OpenAI, a call needs approval unless the request says that it does not. */
export function needsApproval(
  listed: McpListedTool,
  { require_approval: rule }: McpDeclaration,
): boolean {
  if (typeof rule !== "object") return rule !== "never";
  const names = (filter: ToolFilter | undefined) =>
    filter !== undefined &&
    (filter.tool_names ?? filter.read_only) !== undefined &&
    testOf(filter)(listed);
  return names(rule.always) || !names(rule.never);
}

function testOf({ tool_names, read_only }: ToolFilter): (listed: McpListedTool) => boolean {
  const names = tool_names && new Set(tool_names);
  return ({ name, annotations }) =>
    (names?.has(name) ?? true) &&
    (read_only === undefined || read_only === (annotations?.readOnlyHint === true));
}

/** The facts that an approval request's id is signed over. */
export function subjectOf(
  { server }: DeclaredServer,
  call: Pick<ApprovalRequest, "name" | "arguments">,
): string {
  return JSON.stringify([server.address, call.name, call.arguments]);
}
