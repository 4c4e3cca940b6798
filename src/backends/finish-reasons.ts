import type { ReplyEnd } from "../turn/backend.ts";

/**
 * The finish reasons that mean the model ended its own reply: OpenAI's, TGI's, Anthropic's and
 * Cohere's.
 */
const FINISHED =
  /^(stop|tool_calls|function_call|eos|eos_token|stop_sequence|end_turn|tool_use|complete|tool_call)$/i;
const CUT = /^(length|model_length|max_tokens|max_output_tokens|model_context_window_exceeded)$/i;
const FILTERED =
  /content_filter|safety|recitation|prohibited|blocklist|sensitive|^(refusal|spii|guardrail_intervened)$/i;
const FAILED = /error|abort|cancel|malformed|insufficient|time.?(out|limit)/i;

/** An unknown finish reason is stored and shown to clients, so it must look like an identifier. */
const NAME = /^[a-z][a-z_-]{0,39}$/i;

export type EndReason = Pick<ReplyEnd, "reason" | "otherReason">;

/** Whether a Chat `finish_reason` says that the engine, and not the model, gave up. */
export function isFailure(finishReason: string): boolean {
  return FAILED.test(finishReason);
}

/**
 * Reads a finish reason. An unknown one is never a success, because the reply may have been cut.
 */
export function readFinishReason(finishReason: string): EndReason {
  return FINISHED.test(finishReason) ? { reason: "stop" } : readIncompleteReason(finishReason);
}

/** Reads the reason of a reply that is known to be incomplete. An unknown reason keeps its name. */
export function readIncompleteReason(given: string): EndReason {
  if (CUT.test(given)) return { reason: "max_output_tokens" };
  if (FILTERED.test(given)) return { reason: "content_filter" };
  return { reason: "other", otherReason: NAME.test(given) ? given : "unknown" };
}
