import { typeOf } from "../../base/zod-schemas.ts";
import { isCallType, kindOf } from "../../protocol/item-kinds.ts";
import type { Tool } from "../../protocol/tools.ts";
import { isHosted } from "../../protocol/tools.ts";
import type { OtherFields } from "../backend.ts";

/** Whether the client is to run this item. Either side can run a tool search or a shell. */
export function isClientCall(item: OtherFields, tools: Tool[]): boolean {
  if (!isCallType(item.type)) return false;
  if (item.execution) return item.execution === "client";
  const isShell = item.type === "shell_call" || item.type === "local_shell_call";
  if (isShell && item.environment) return typeOf(item.environment) === "local";

  // An item may not say who runs it until it is done, but the settings of its tool do.
  const { runBy, tool: toolType } = kindOf(item.type);
  return runBy === "client" || !tools.some((tool) => tool.type === toolType && isHosted(tool));
}

/** Whether the turn cannot go on until the client has run or approved this item. */
export function awaitsClient(item: OtherFields, tools: Tool[]): boolean {
  return item.type === "mcp_approval_request" || isClientCall(item, tools);
}
