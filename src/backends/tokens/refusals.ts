import { isMedia } from "../../protocol/content.ts";
import { partsOf } from "../../protocol/items.ts";
import { unsupported, wantsLogprobs } from "../../protocol/request.ts";
import { type ModelCall, RetryableError } from "../../turn/backend.ts";
import type { Step } from "../../turn/history/steps.ts";
import { outputsOf } from "../../turn/history/steps.ts";
import { lacking, refuseResponsesOnly } from "../responses-only.ts";

const MAX_STOP_STRINGS = 16;
const MAX_STOP_LENGTH = 256;

/** Refuses what cannot be said in tokens. */
export function refuseUntokenizable(call: ModelCall, upstream: string): void {
  const lacks = lacking(upstream, "a token-level protocol");
  refuseResponsesOnly(call, lacks);
  if (wantsLogprobs(call.request)) throw lacks("top_logprobs", "log probabilities in Callsign");

  if (call.steps.some(hasMedia)) {
    const { kind, message, body } = lacks("input", "images or files");
    throw new RetryableError("drop_old_media", kind, message, { param: body.param });
  }
}

function hasMedia(step: Step): boolean {
  if (step.type === "model") return outputsOf(step).some((output) => partsOf(output).some(isMedia));
  return step.item.type === "message" && step.item.content.some(isMedia);
}

export function stopStringsOf({ request }: ModelCall): string[] {
  const stops = [request.stop ?? []].flat().filter(Boolean);
  if (stops.length > MAX_STOP_STRINGS || stops.some(({ length }) => length > MAX_STOP_LENGTH)) {
    const way = `Send at most ${MAX_STOP_STRINGS} strings of ${MAX_STOP_LENGTH} characters.`;
    throw unsupported("stop", way);
  }
  return stops;
}
