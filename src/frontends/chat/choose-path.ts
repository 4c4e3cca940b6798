import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { ApiError, type ErrorKind } from "../../protocol/errors.ts";
import { looksLikeOwnCallId } from "../../protocol/ids.ts";
import type { ModelTarget } from "../../routing/model-table.ts";

/** How a request is answered. With "either" it is run if the run can carry it, and else relayed. */
export type ChatPath = "run" | "relay" | "either";

/** The errors with which Callsign itself refuses a request that an engine may yet accept. */
const OWN_REFUSALS = new Set<ErrorKind>([
  "missingParameter",
  "invalidType",
  "invalidValue",
  "unsupportedParameter",
  "inconsistentItems",
  "limitExceeded",
]);

export function choosePath(body: JsonObject, targets: [ModelTarget, ...ModelTarget[]]): ChatPath {
  const { chatCompletions } = targets[0].pool.plan;
  if (chatCompletions !== "auto") return chatCompletions === "relay" ? "relay" : "run";

  const fallbackNeedsRun = targets.some(({ pool }) => pool.plan.chatCompletions === "translate");
  return hasTools(body) || holdsOurCall(body) || fallbackNeedsRun ? "either" : "relay";
}

export function isOwnRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && OWN_REFUSALS.has(error.kind);
}

function hasTools({ tools }: JsonObject): boolean {
  return Array.isArray(tools) ? tools.length > 0 : Boolean(tools);
}

/**
 * An agent sends its history without tools when it wants a summary. That history has the ids and
 * the sealed state that the run gave it, which an engine such as Mistral's would refuse.
 */
function holdsOurCall({ messages }: JsonObject): boolean {
  return (
    Array.isArray(messages) &&
    messages.some((each) => isJsonObject(each) && looksLikeOwnCallId(each.tool_call_id))
  );
}
