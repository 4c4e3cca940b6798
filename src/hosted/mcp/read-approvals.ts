import { ApiError, quote } from "../../protocol/errors.ts";
import type { Entry, NativeState } from "../../turn/history/entry.ts";
import { INTERRUPTED } from "../../turn/history/pair-calls.ts";
import type { PairingOptions } from "../../turn/tools/hosted-tool.ts";
import type { ApprovalRequest, McpItem } from "./schemas.ts";

/** A call that has been approved, and not yet run. */
export interface Approval {
  request: ApprovalRequest;
  /** The upstream's state for the call, such as its signature. */
  native?: NativeState;
}

const REFUSED = "The user did not approve this call.";

/**
 * Pairs approval requests with their responses, by the same rules as calls and outputs. `denials`
 * holds what the model is told of each refused request, by the request's id.
 */
export function readApprovals(
  items: Map<Entry, McpItem>,
  stored: Set<Entry>,
  { unansweredCalls, repaired }: PairingOptions,
) {
  const unanswered = new Map<string, Approval & { entry: Entry }>();
  const approved = new Map<string, Approval>();
  const denials = new Map<string, string>();

  for (const [entry, item] of items) {
    if (item.type === "mcp_approval_request")
      unanswered.set(item.id, { request: item, native: entry.native, entry });
    if (item.type === "mcp_call") approved.delete(item.approval_request_id ?? "");
    if (item.type !== "mcp_approval_response") continue;

    const id = item.approval_request_id;
    const asked = unanswered.get(id);
    unanswered.delete(id);
    if (asked && item.approve) approved.set(id, asked);
    else if (asked) denials.set(id, `${REFUSED} ${item.reason ?? ""}`.trim());
    else if (stored.has(entry)) repaired("output_orphaned");
    else throw inconsistent(`No unanswered approval request has the id ${quote(id)}.`);
  }

  for (const [id, { request, entry }] of unanswered) {
    // A request that was cut never had its done event, so no client was asked to approve it.
    if (request.status === "incomplete") continue;
    if (unansweredCalls === "reject" || !stored.has(entry))
      throw inconsistent(
        `The approval request ${quote(id)} has no 'mcp_approval_response'. Send one.`,
      );
    repaired("call_interrupted");
    // The call may have been approved and run in a turn that failed, which left no item here.
    denials.set(id, INTERRUPTED);
  }
  return { approved: [...approved.values()], denials };
}

function inconsistent(message: string): ApiError {
  return new ApiError("inconsistentItems", message, { param: "input" });
}
