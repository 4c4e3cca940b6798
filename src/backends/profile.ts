import * as z from "zod";
import { HEADER_NAME } from "../base/headers.ts";
import { EFFORTS } from "../protocol/efforts.ts";
import type { Tool } from "../protocol/tools.ts";
import { SCHEMA_LEVELS } from "../turn/adjustments.ts";
import type { ModelCall } from "../turn/backend.ts";
import { anthropicQuirksSchema, DEFAULT_ANTHROPIC_QUIRKS } from "./anthropic/quirks.ts";
import { chatQuirksSchema, DEFAULT_CHAT_QUIRKS } from "./chat/quirks.ts";
import { DEFAULT_RESPONSES_QUIRKS, responsesQuirksSchema } from "./responses/quirks.ts";

const orTrue = <Schema extends z.ZodType>(schema: Schema, wanted: string) =>
  z.union([z.literal(true), schema], `expected ${wanted} or true`);

/** The quirks that apply to every protocol. docs/engines.md describes each. */
const sharedQuirksSchema = z.object({
  /** The rule for each request field: "send", "omit", "refuse", or the engine's name for it. */
  fields: z.record(z.string(), z.string().min(1)),
  api_key_header: z.string().regex(HEADER_NAME, "expected the name of a header").toLowerCase(),
  stream_tools: z.boolean(),
  reasoning_replay: z.enum(["none", "loop", "tool_turns", "all"]),
  text_files: z.enum(["inline", "send"]),
  pdf_files: z.enum(["auto", "inline", "send"]),
  efforts: orTrue(z.array(z.enum(EFFORTS)), "a list of efforts"),
  service_tiers: orTrue(z.array(z.string()), "a list of tiers"),
  text_formats: z.array(z.enum(["json_object", "json_schema"])),
  forced_calls: z.array(z.enum(["required", "named"])),
  schemas: z.enum(SCHEMA_LEVELS),
  thinking: z.enum(["auto", "level", "budget", "omit"]),
  format_with_tools: z.boolean(),
  mend_calls: z.boolean(),
  stream_arguments: z.boolean(),
  accept_empty_reply: z.boolean(),
  stop_loops: z.boolean(),
  prefill: z.enum(["continue_final_message", "trailing", "prefix", "partial", "ask"]),
  prefill_echo: z.boolean(),
});

/** Every way in which engines differ. Each can be set on an upstream in the configuration. */
export const quirksSchema = z.object({
  ...sharedQuirksSchema.shape,
  ...chatQuirksSchema.shape,
  ...responsesQuirksSchema.shape,
  ...anthropicQuirksSchema.shape,
});

export type SharedQuirks = z.output<typeof sharedQuirksSchema>;

/** A value for every quirk. A backend reads the shared ones and those of its own protocol. */
export type Profile = z.output<typeof quirksSchema>;

/** Overrides for a profile. `fields` is merged with the profile's, and other values replace. */
export type Quirks = Partial<Profile>;

/** Suits any engine whose quirks can be detected from its replies. Others need a named profile. */
export const DEFAULT_PROFILE: Profile = {
  fields: {},
  api_key_header: "authorization",
  stream_tools: true,
  reasoning_replay: "loop",
  text_files: "inline",
  pdf_files: "auto",
  efforts: true,
  service_tiers: true,
  text_formats: ["json_object", "json_schema"],
  forced_calls: ["required"],
  schemas: "any",
  thinking: "auto",
  format_with_tools: false,
  mend_calls: true,
  stream_arguments: false,
  accept_empty_reply: false,
  stop_loops: false,
  prefill: "continue_final_message",
  prefill_echo: false,
  ...DEFAULT_CHAT_QUIRKS,
  ...DEFAULT_RESPONSES_QUIRKS,
  ...DEFAULT_ANTHROPIC_QUIRKS,
};

/** Builds a value for the `fields` quirk that gives all of these request fields the same rule. */
export function fieldRules(rule: "send" | "omit" | "refuse", ...fields: string[]) {
  return Object.fromEntries(fields.map((field) => [field, rule]));
}

export function withQuirks(profile: Profile, quirks: Quirks = {}): Profile {
  return { ...profile, ...quirks, fields: { ...profile.fields, ...quirks.fields } };
}

/** Whether the upstream is asked for a stream, which is independent of what the client asked for. */
export function isStreamed({ tools, adjustments }: ModelCall, profile: Profile): boolean {
  return (tools.length === 0 || profile.stream_tools) && !adjustments?.unstreamed;
}

/** Whether the profile lets the upstream run a hosted tool. Its API may still lack that tool. */
export function allowsHostedTool(tool: Tool, { hosted_tools, omit_tools_with }: Profile): boolean {
  const isEnabled = Array.isArray(hosted_tools) ? hosted_tools.includes(tool.type) : hosted_tools;
  return isEnabled && !omit_tools_with.some((field) => field in tool);
}
