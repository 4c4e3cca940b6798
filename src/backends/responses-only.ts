import { isCiphertext, isResponsesOnly } from "../protocol/content.ts";
import { type ApiError, quote } from "../protocol/errors.ts";
import { unsupported } from "../protocol/request.ts";
import type { ModelCall } from "../turn/backend.ts";

/** Makes the refusal of a parameter that asks for something that a protocol has not. */
type Lacks = (param: string, what: string) => ApiError;

export function lacking(upstream: string, protocol: string): Lacks {
  return (param, what) =>
    unsupported(param, `Upstream '${upstream}' speaks ${protocol}, which has no ${what}.`);
}

/** Refuses what only an upstream that speaks the Responses API itself could honour. */
export function refuseResponsesOnly({ request, steps }: ModelCall, lacks: Lacks): void {
  if (request.moderation) throw lacks("moderation", "moderation of responses");
  if ((request.reasoning?.mode ?? "standard") !== "standard") {
    throw lacks("reasoning.mode", "modes of reasoning");
  }

  // An old turn is rendered as well as it can be. New input that would be lost is refused.
  const lastTurn = steps.findLastIndex((step) => step.type === "model");
  const items = steps
    .slice(lastTurn + 1)
    .flatMap((step) => (step.type === "input" && !step.isToolOutput ? step.item : []));
  for (const item of items) {
    if (item.type === "agent_message" && item.content.some(isCiphertext)) {
      throw lacks(
        "input",
        "way to read the 'encrypted_content' that OpenAI put in an 'agent_message'",
      );
    }
    if (item.type !== "message") throw lacks("input", `item of type ${quote(item.type)}`);
  }

  // A client may be unable to take back an earlier message, so the model gets a notice for that.
  const question = items
    .filter((item) => item.type === "message")
    .findLast(({ role }) => role === "user");
  const part = question?.content.find(isResponsesOnly);
  if (part) throw lacks("input", `part of type ${quote(part.type)} in Callsign`);
}
