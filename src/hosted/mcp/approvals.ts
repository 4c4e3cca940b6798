import { parseJsonObject } from "../../base/json.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import { isCompactionTrigger } from "../../protocol/items.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { Seal } from "../../turn/history/seal.ts";
import type { HostedTurn } from "../../turn/tools/hosted-tool.ts";
import { storedResult } from "./call-result.ts";
import { CALL_PREFIX } from "./items.ts";
import { checkCount, MAX_APPROVED_CALLS, MAX_APPROVED_LENGTH } from "./limits.ts";
import type { Approval } from "./read-approvals.ts";
import { type DeclaredServer, subjectOf } from "./servers.ts";
import type { ToolResult } from "./tool-server.ts";

export const APPROVAL_PREFIX = "mcpr";

const ALREADY_RUN: ToolResult = {
  error: {
    type: "mcp_tool_execution_error",
    content:
      "This call was already made for an earlier request, and its result is unknown. It was not repeated.",
  },
};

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
  checkCount(approved.length, MAX_APPROVED_CALLS, "approved calls to run", "input");
  const length = approved.reduce(
    (sum, { request }) => sum + request.name.length + request.arguments.length,
    0,
  );
  checkCount(length, MAX_APPROVED_LENGTH, "characters in the approved calls", "input");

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
interface ClaimedCall extends ApprovedCall {
  id?: string;
  run(signal: AbortSignal): Promise<ToolResult>;
}

/**
 * Claims approvals, so that a repeated request or a forked chain does not make a call twice. A call's
 * id is derived from its approval's, which lets a repeat find the stored result. All that may be
 * refused for lack of room comes before the first claim, because a claim cannot be taken back.
 */
export async function claimAll(
  calls: ApprovedCall[],
  { store, limits }: HostedTurn,
  signal: AbortSignal,
): Promise<ClaimedCall[]> {
  const idOf = ({ request }: ApprovedCall) => request.id.replace(APPROVAL_PREFIX, CALL_PREFIX);
  const earlier = await store.findItems(calls.map(idOf), limits.history_bytes);
  for (const call of calls) {
    if (!earlier.has(idOf(call))) await call.declared.server.reserveCall(signal);
  }

  const claimed: ClaimedCall[] = [];
  for (const call of calls) {
    const { request, declared } = call;
    const id = idOf(call);
    if (await store.claimApproval(request.id)) {
      const run = (signal: AbortSignal) =>
        declared.server.call(request.name, parseJsonObject(request.arguments) ?? {}, signal);
      claimed.push({ ...call, id, run });
    } else {
      const entry = earlier.get(id);
      claimed.push({ ...call, run: async () => (entry && storedResult(entry)) ?? ALREADY_RUN });
    }
  }
  return claimed;
}
