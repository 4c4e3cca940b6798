import * as z from "zod";

const orFalse = <Schema extends z.ZodType>(schema: Schema, wanted: string) =>
  z.union([z.literal(false), schema], `expected ${wanted} or false`);

/**
 * The quirks of Chat Completions engines. Those about messages also apply to the token-level
 * protocols, which pass the same messages to a chat template. docs/engines.md describes each.
 */
export const chatQuirksSchema = z.object({
  cumulative_arguments: z.boolean(),
  think_tags: z.enum(["off", "leading", "inside"]),
  think_tag_name: z.string().regex(/^[\w:-]+$/, "expected a tag's name, without brackets"),
  call_ids: z.enum(["native", "nine_characters", "numbered"]),
  reasoning_field: z.enum(["same", "reasoning_content", "reasoning", "think_tags", "parts"]),
  missing_reasoning: orFalse(z.string(), "a text"),
  missing_signature: orFalse(z.string().min(1), "a text"),
  late_system: z.enum(["user", "hoist", "keep"]),
  merge_user_messages: z.boolean(),
  assistant_after_tool: z.boolean(),
  user_after_assistant: z.boolean(),
  empty_text_with_calls: z.boolean(),
  text_after_results: z.enum(["auto", "user", "result"]),
  no_reasoning: z.enum(["effort", "thinking_disabled"]),
  file_parts: z.enum(["file", "document_url"]),
});

export type ChatQuirks = z.output<typeof chatQuirksSchema>;

export const DEFAULT_CHAT_QUIRKS: ChatQuirks = {
  cumulative_arguments: false,
  think_tags: "off",
  think_tag_name: "think",
  call_ids: "native",
  reasoning_field: "same",
  missing_reasoning: false,
  missing_signature: false,
  late_system: "user",
  merge_user_messages: false,
  assistant_after_tool: false,
  user_after_assistant: false,
  empty_text_with_calls: false,
  text_after_results: "auto",
  no_reasoning: "effort",
  file_parts: "file",
};

/** Request fields that change no answer, and that few Chat Completions engines know. */
export const BOOKKEEPING_FIELDS = ["user", "safety_identifier", "prompt_cache_key"];
