import type { ReplyEnd } from "../turn/backend.ts";

/** The model ended its own reply. Besides OpenAI's words, these are TGI's, Anthropic's and Cohere's. */
const FINISHED =
  /^(stop|tool_calls|function_call|eos|eos_token|stop_sequence|end_turn|tool_use|complete|tool_call)$/i;
const CUT = /^(length|model_length|max_tokens|max_output_tokens|model_context_window_exceeded)$/i;
const FILTERED =
  /content_filter|safety|recitation|prohibited|blocklist|sensitive|^(refusal|spii|guardrail_intervened)$/i;
const FAILED = /error|abort|cancel|malformed|insufficient|time.?(out|limit)/i;

/** A reason is stored and shown, so one that does not look like a name is not passed on. */
const NAME = /^[a-z][a-z_-]{0,39}$/i;

export type EndReason = Pick<ReplyEnd, "reason" | "otherReason">;

/** Whether a Chat `finish_reason` says that the engine, and not the model, gave up. */
export function isFailure(finishReason: string): boolean {
  return FAILED.test(finishReason);
}

/** Only a reason that is known to be good means that the reply is whole. */
export function readFinishReason(finishReason: string): EndReason {
  return FINISHED.test(finishReason) ? { reason: "stop" } : readIncompleteReason(finishReason);
}

/** The reason of a reply that is known to be incomplete. One that Callsign lacks keeps its name. */
export function readIncompleteReason(given: string): EndReason {
  if (CUT.test(given)) return { reason: "max_output_tokens" };
  if (FILTERED.test(given)) return { reason: "content_filter" };
  return { reason: "other", otherReason: NAME.test(given) ? given : "unknown" };
}
