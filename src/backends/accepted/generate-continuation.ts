import { AdjustableError } from "../../turn/adjustments.ts";
import type { Backend, ModelCall, ReplyEnd, ReplyWriter } from "../../turn/backend.ts";
import { BufferedText, dropItem } from "../../turn/detached-writers.ts";
import { ASK_FOR_PREFILL } from "./fit-prefill.ts";

/**
 * Has an engine continue a prefill, and gives the attempt up if its reply begins with reasoning.
 * The engine has then either begun a new message, as vLLM does for gpt-oss, or taken the
 * continuation for reasoning, as SGLang does for Qwen3. The next attempt asks the model instead.
 */
export async function generateContinuation(
  backend: Backend,
  call: ModelCall,
  reply: ReplyWriter,
): Promise<ReplyEnd> {
  const givenUp = new AbortController();
  let hasBegun = false;

  function admit(isReasoning: boolean): boolean {
    if (isReasoning && !hasBegun) givenUp.abort();
    hasBegun = true;
    return !givenUp.signal.aborted;
  }

  const writer: ReplyWriter = {
    ...reply,
    openText: (start) =>
      admit(start.type === "reasoning") ? reply.openText(start) : new BufferedText(start),
    openCall: (start) => (admit(false) ? reply.openCall(start) : dropItem()),
    openOther: (item) => (admit(false) ? reply.openOther(item) : dropItem()),
  };

  try {
    const signal = AbortSignal.any([call.signal, givenUp.signal]);
    const ending = await backend.generate({ ...call, signal }, writer);
    if (!givenUp.signal.aborted) return ending;
  } catch (error) {
    if (!givenUp.signal.aborted || call.signal.aborted) throw error;
  }
  const message = "The engine did not continue the prefill. Set 'prefill: ask' for its upstream.";
  throw new AdjustableError(ASK_FOR_PREFILL, "upstreamFailed", message);
}
