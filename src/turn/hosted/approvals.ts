import { ApiError, quote } from "../../protocol/errors.ts";
import { parseJsonObject } from "../../protocol/json.ts";
import type { ApprovalRequest } from "../../protocol/mcp.ts";
import type { Seal } from "../seal.ts";
import type { TenantStore } from "../store.ts";
import { PREFIXES } from "./hosted-calls.ts";
import { type HostedTools, type NamedServer, subjectOf } from "./hosted-tools.ts";
import type { ToolResult } from "./tool-host.ts";

export const APPROVAL_PREFIX = PREFIXES.mcp_approval_request;

export interface ApprovedCall {
  request: ApprovalRequest;
  named: NamedServer;
}

/** Refuses an approval for anything but the very call that was shown, on the very same server. */
export function checkApprovals(
  approved: ApprovalRequest[],
  tools: HostedTools | undefined,
  seal: Seal,
): ApprovedCall[] {
  return approved.map((request) => {
    const { id, server_label } = request;
    const named = tools?.servers.get(server_label);
    if (!named) {
      const message = `The approval ${quote(id)} is for the MCP server ${quote(server_label)}. Send that in 'tools' again.`;
      throw new ApiError("invalidValue", message, { param: "tools" });
    }
    if (seal.isVoucher(id, APPROVAL_PREFIX, subjectOf(named, request))) return { request, named };

    throw new ApiError(
      "inconsistentItems",
      `The approval request ${quote(id)} is not one that Callsign made for this server, tool and arguments. Send it back unchanged.`,
      { param: "input" },
    );
  });
}

/** A request that is sent twice, or a chain that forks, must not make the call twice. */
export async function runOnce(
  { request, named }: ApprovedCall,
  store: TenantStore,
  signal: AbortSignal,
): Promise<ToolResult> {
  if (await store.claimApproval(request.id)) {
    return named.server.call(request.name, parseJsonObject(request.arguments) ?? {}, signal);
  }
  const content = "This call was already run for an earlier request, and was not run again.";
  return { error: { type: "mcp_tool_execution_error", content } };
}
