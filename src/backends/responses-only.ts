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
  for (const step of steps.slice(lastTurn + 1)) {
    if (step.type === "input" && step.item.type !== "message") {
      throw lacks("input", `item of type ${quote(step.item.type)}`);
    }
  }
}
