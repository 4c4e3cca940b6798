import { parseJsonObject } from "../../base/json.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import { isCompactionTrigger } from "../../protocol/items.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Seal } from "../../turn/history/seal.ts";
import type { HostedTurn } from "../../turn/tools/hosted-tool.ts";
import { storedResult } from "./call-result.ts";
import { CALL_PREFIX } from "./items.ts";
import type { Approved } from "./read-approvals.ts";
import { type DeclaredServer, subjectOf } from "./servers.ts";
import type { ToolResult } from "./tool-server.ts";

export const APPROVAL_PREFIX = "mcpr";

const SPENT =
  "This call was already made for an earlier request, and its result is unknown. It was not repeated.";

export interface ApprovedCall extends Approved {
  named: DeclaredServer;
}

/** Refuses an approval for anything but the very call that was shown, on the very same server. */
export function checkApprovals(
  approved: Approved[],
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
    const named = servers.get(server_label);
    if (!named) {
      const message = `The approval ${quote(id)} is for the MCP server ${quote(server_label)}. Send that in 'tools' again.`;
      throw new ApiError("invalidValue", message, { param: "tools" });
    }
    if (seal.isVoucher(id, APPROVAL_PREFIX, subjectOf(named, request)))
      return { request, native, named };

    throw new ApiError(
      "inconsistentItems",
      `The approval request ${quote(id)} is not one that Callsign made for this server, tool and arguments. Send it back unchanged.`,
      { param: "input" },
    );
  });
}

/** An approved call, ready to be shown: its item's id, if it needs a certain one, and its result. */
interface Claimed {
  id?: string;
  run(signal: AbortSignal): Promise<ToolResult>;
}

/**
 * A request that is sent twice, or a chain that forks, must not make the call twice. The call that
 * is made takes its id from the approval, so that a repeat can find its stored result.
 */
export async function claim(
  { request, named }: ApprovedCall,
  { store, limits }: HostedTurn,
): Promise<Claimed> {
  const id = request.id.replace(APPROVAL_PREFIX, CALL_PREFIX);
  if (await store.claimApproval(request.id)) {
    const given = parseJsonObject(request.arguments) ?? {};
    return { id, run: (signal) => named.server.call(request.name, given, signal) };
  }

  const earlier = (await store.findItems([id], limits.history_bytes)).get(id);
  const result = (earlier && storedResult(earlier)) ?? {
    error: { type: "mcp_tool_execution_error", content: SPENT },
  };
  return { run: async () => result };
}
