/**
 * The settings of an upstream's profile that decide how its history is rendered and its reasoning
 * is read. A backend's `Profile` has all of them, under the names that the configuration uses.
 */
export interface FormatQuirks {
  /** Which past turns get their reasoning text sent back to the model. */
  reasoning_replay: "none" | "loop" | "tool_turns" | "all";
  /** Where an assistant message carries its reasoning. "same" is where the upstream sent it. */
  reasoning_field: "same" | "reasoning_content" | "reasoning" | "think_tags" | "parts";
  /** The placeholder for a turn with calls and no reasoning, if the upstream demands one. */
  missing_reasoning: string | false;
  /** The placeholder for a call without a thought signature, if the upstream demands one. */
  missing_signature: string | false;
  /** Whether a reply may begin with a think tag, or begins inside one that the prompt opened. */
  think_tags: "off" | "leading" | "inside";
  /** The name of that tag, without brackets. */
  think_tag_name: string;
  /** The form of call id that the upstream accepts. */
  call_ids: "native" | "nine_characters" | "numbered";
  /** Whether a later system message becomes a user message, joins the first one, or stays. */
  late_system: "user" | "hoist" | "keep";
  /** Consecutive user messages must be merged into one. */
  merge_user_messages: boolean;
  /** An assistant message must come between a tool result and a user message. */
  assistant_after_tool: boolean;
  /** The history must not end with an assistant message. */
  user_after_assistant: boolean;
  /** A message with calls and no text has "" as its content, instead of null. */
  empty_text_with_calls: boolean;
  /**
   * Whether text that a client added after tool results is a user message, or joins the last result.
   * "auto" is a user message, unless Callsign can see that the template would then drop reasoning.
   */
  text_after_results: "auto" | "user" | "result";
  /** How an engine is told to continue a prefill. "prefix" and "partial" are flags on its message. */
  prefill: "continue_final_message" | "trailing" | "prefix" | "partial" | "ask";
}
