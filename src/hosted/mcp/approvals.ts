import { parseJsonObject } from "../../base/json.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import { isCompactionTrigger } from "../../protocol/items.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Seal } from "../../turn/history/seal.ts";
import type { HostedTurn } from "../../turn/tools/hosted-tool.ts";
import { storedResult } from "./call-result.ts";
import { CALL_PREFIX } from "./items.ts";
import type { Approval } from "./read-approvals.ts";
import { type DeclaredServer, subjectOf } from "./servers.ts";
import type { ToolResult } from "./tool-server.ts";

export const APPROVAL_PREFIX = "mcpr";

const ALREADY_RUN =
  "This call was already made for an earlier request, and its result is unknown. It was not repeated.";

export interface ApprovedCall extends Approval {
  declared: DeclaredServer;
}

/** Refuses an approval unless it is for exactly the call that was shown, on the same server. */
export function checkApprovals(
  approved: Approval[],
  { input }: CreateRequest,
  servers: Map<string, DeclaredServer>,
  seal: Seal,
): ApprovedCall[] {
  if (approved.length > 0 && input?.some(isCompactionTrigger)) {
    const message =
      "An approved call has yet to run. Send the approval first, and compact after it.";
    throw new ApiError("inconsistentItems", message, { param: "input" });
  }

  return approved.map(({ request, native }) => {
    const { id, server_label } = request;
    const declared = servers.get(server_label);
    if (!declared) {
      const message = `The approval ${quote(id)} is for the MCP server ${quote(server_label)}. Send that in 'tools' again.`;
      throw new ApiError("invalidValue", message, { param: "tools" });
    }
    if (seal.isSignedId(id, APPROVAL_PREFIX, subjectOf(declared, request)))
      return { request, native, declared };

    throw new ApiError(
      "inconsistentItems",
      `The approval request ${quote(id)} is not one that Callsign made for this server, tool and arguments. Send it back unchanged.`,
      { param: "input" },
    );
  });
}

/** How to run an approved call. `id` is set when the call's item must have that id. */
interface ClaimedCall {
  id?: string;
  run(signal: AbortSignal): Promise<ToolResult>;
}

/**
 * Claims an approval, so that a repeated request or a forked chain does not make the call twice.
 * The call's id is derived from the approval's, which lets a repeat find the stored result.
 */
export async function claim(
  { request, declared }: ApprovedCall,
  { store, limits }: HostedTurn,
): Promise<ClaimedCall> {
  const id = request.id.replace(APPROVAL_PREFIX, CALL_PREFIX);
  if (await store.claimApproval(request.id)) {
    const given = parseJsonObject(request.arguments) ?? {};
    return { id, run: (signal) => declared.server.call(request.name, given, signal) };
  }

  const earlier = (await store.findItems([id], limits.history_bytes)).get(id);
  const result = (earlier && storedResult(earlier)) ?? {
    error: { type: "mcp_tool_execution_error", content: ALREADY_RUN },
  };
  return { run: async () => result };
}
