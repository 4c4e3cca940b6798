import { createHash } from "node:crypto";
import { ApiError, quote } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Tool } from "../../protocol/tools.ts";
import type { ServerDirectory } from "./client/server-directory.ts";
import type { PastList } from "./replay.ts";
import {
  type ApprovalRequest,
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
export function declaredServers({ tools = [] }: CreateRequest, directory: ServerDirectory) {
  const servers = new Map<string, DeclaredServer>();

  for (const [index, given] of tools.entries()) {
    if (!isOwnServer(given)) continue;
    const param = `tools[${index}]`;
    const tool = parseAt(param, given);
    if (servers.has(tool.server_label)) {
      const message = `Two MCP servers have the label ${quote(tool.server_label)}. Give each its own.`;
      throw new ApiError("invalidValue", message, { param: `${param}.server_label` });
    }
    servers.set(tool.server_label, { tool, server: directory.open(tool, param) });
  }
  return servers;
}

export function scopeOf({ server, tool }: DeclaredServer): string {
  const scope = JSON.stringify([server.address, tool.allowed_tools]);
  return createHash("sha256").update(scope).digest("base64url");
}

/** The history's tool lists, except those that were made for another address or filter. */
export function usableLists(servers: Map<string, DeclaredServer>, past: Map<string, PastList>) {
  const lists = new Map<string, McpListedTool[]>();
  for (const [label, declared] of servers) {
    const { tools, scope } = past.get(label) ?? {};
    const wanted = declared.tool.allowed_tools?.tool_names ?? [];
    const isListed = (name: string) => tools?.some((listed) => listed.name === name);
    if (tools && (scope ? scope === scopeOf(declared) : wanted.every(isListed)))
      lists.set(label, tools);
  }
  return lists;
}

/** Parses an `mcp` tool. Its error names the field but not the value, which may be a credential. */
function parseAt(param: string, tool: Tool): McpDeclaration {
  const { data, error } = mcpDeclaration.safeParse(tool);
  if (data) return data;
  const [{ path, message } = { path: [], message: "" }] = error.issues;
  const field = `${param}.${String(path[0])}`;
  throw new ApiError("invalidValue", `Invalid '${field}': ${message}.`, { param: field });
}

export function isAllowed(listed: McpListedTool, { allowed_tools }: McpDeclaration): boolean {
  return !allowed_tools || matches(listed, allowed_tools);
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
    matches(listed, filter);
  return names(rule.always) || !names(rule.never);
}

function matches({ name, annotations }: McpListedTool, { tool_names, read_only }: ToolFilter) {
  const isReadOnly = annotations?.readOnlyHint === true;
  return (
    (tool_names?.includes(name) ?? true) && (read_only === undefined || read_only === isReadOnly)
  );
}

/** The facts that an approval request's id is signed over. */
export function subjectOf(
  { server }: DeclaredServer,
  call: Pick<ApprovalRequest, "name" | "arguments">,
): string {
  return JSON.stringify([server.address, call.name, call.arguments]);
}
