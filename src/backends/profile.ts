import * as z from "zod";
import { HEADER_NAME } from "../base/headers.ts";
import { EFFORTS } from "../protocol/efforts.ts";
import { SCHEMA_LEVELS } from "../turn/adjustments.ts";

const orFalse = <Schema extends z.ZodType>(schema: Schema, wanted: string) =>
  z.union([z.literal(false), schema], `expected ${wanted} or false`);

const orTrue = <Schema extends z.ZodType>(schema: Schema, wanted: string) =>
  z.union([z.literal(true), schema], `expected ${wanted} or true`);

/** The ways in which engines differ. Each can be set on an upstream in the configuration. */
export const quirksSchema = z.object({
  /** What becomes of a field of the request: "send", "omit", "refuse", or the name it goes by. */
  fields: z.record(z.string(), z.string().min(1)),
  api_key_header: z.string().regex(HEADER_NAME, "expected the name of a header").toLowerCase(),
  stream_tools: z.boolean(),
  reasoning_replay: z.enum(["none", "loop", "tool_turns", "all"]),
  text_files: z.enum(["inline", "send"]),
  efforts: orTrue(z.array(z.enum(EFFORTS)), "a list of efforts"),
  service_tiers: orTrue(z.array(z.string()), "a list of tiers"),
  text_formats: z.array(z.enum(["json_object", "json_schema"])),
  forced_calls: z.array(z.enum(["required", "named"])),
  schemas: z.enum(SCHEMA_LEVELS),

  // Chat Completions only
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
  no_reasoning: z.enum(["effort", "thinking_disabled"]),
  file_parts: z.enum(["file", "document_url"]),

  // Responses only
  hosted_tools: z.union([z.boolean(), z.array(z.string())], "expected true, false or tool types"),
  omit_tools_with: z.array(z.string()),
  native_tools: z.boolean(),
  native_tool_choice: z.boolean(),
  hold_first_token: z.boolean(),
});

export type Profile = z.output<typeof quirksSchema>;

/** A change to a profile. Its `fields` add to those that it changes, and the rest replace. */
export type Quirks = Partial<Profile>;

export function withQuirks(profile: Profile, quirks: Quirks = {}): Profile {
  return { ...profile, ...quirks, fields: { ...profile.fields, ...quirks.fields } };
}
