import { isCiphertext, isResponsesOnly } from "../protocol/content.ts";
import { type ApiError, quote } from "../protocol/errors.ts";
import { unsupported } from "../protocol/request.ts";
import type { ModelCall } from "../turn/backend.ts";

/** Builds the error for a parameter that asks for a feature which the upstream's protocol lacks. */
type MissingFeatureError = (param: string, what: string) => ApiError;

export function missingFeatureErrors(upstream: string, protocol: string): MissingFeatureError {
  return (param, what) =>
    unsupported(param, `Upstream '${upstream}' speaks ${protocol}, which has no ${what}.`);
}

/** Throws if the call needs a feature that only an upstream of the Responses protocol has. */
export function refuseResponsesOnly(
  { request, steps }: ModelCall,
  missingFeature: MissingFeatureError,
): void {
  if (request.moderation) throw missingFeature("moderation", "moderation of responses");
  if ((request.reasoning?.mode ?? "standard") !== "standard") {
    throw missingFeature("reasoning.mode", "modes of reasoning");
  }

  // Earlier turns are rendered as well as they can be. Only new input that would be lost is
  // refused.
  const lastTurn = steps.findLastIndex((step) => step.type === "model");
  const items = steps
    .slice(lastTurn + 1)
    .flatMap((step) => (step.type === "input" && !step.isToolOutput ? step.item : []));
  for (const item of items) {
    if (item.type === "agent_message" && item.content.some(isCiphertext)) {
      throw missingFeature(
        "input",
        "way to read the 'encrypted_content' that OpenAI put in an 'agent_message'",
      );
    }
    if (item.type !== "message") throw missingFeature("input", `item of type ${quote(item.type)}`);
  }

  // Only the last user message is checked. A client may be unable to take back an earlier one, so
  // the model gets a notice in place of an unsupported part there.
  const lastUserMessage = items
    .filter((item) => item.type === "message")
    .findLast(({ role }) => role === "user");
  const part = lastUserMessage?.content.find(isResponsesOnly);
  if (part) throw missingFeature("input", `part of type ${quote(part.type)} in Callsign`);
}
