import type { TurnResult } from "../../../turn/ports.ts";
import { wholeCalls } from "./message.ts";

export function finishReasonOf(result: TurnResult) {
  const { status, incomplete_details } = result.response;
  if (incomplete_details?.reason === "content_filter") return "content_filter";
  // Of OpenAI's reasons, this is the one that every client takes for an unfinished reply.
  if (status !== "completed") return "length";
  return wholeCalls(result).length > 0 ? "tool_calls" : "stop";
}

/** The sum over all calls of the model. It is absent if the upstream counted nothing. */
export function usageOf({ response: { usage }, ending, usages }: TurnResult) {
  if (!usage) return undefined;
  const { cached_tokens, cache_write_tokens } = usage.input_tokens_details;
  // An engine's own figures, such as a cost, cover only its last reply.
  const own = usages.length > 1 ? undefined : ending?.engineFields?.usage;

  return {
    ...own,
    prompt_tokens: usage.input_tokens,
    completion_tokens: usage.output_tokens,
    total_tokens: usage.total_tokens,
    prompt_tokens_details: {
      ...Object(own?.prompt_tokens_details),
      cached_tokens,
      cache_write_tokens: cache_write_tokens || undefined,
    },
    completion_tokens_details: {
      ...Object(own?.completion_tokens_details),
      ...usage.output_tokens_details,
    },
  };
}
