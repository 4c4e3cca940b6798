import * as z from "zod";

/** The quirks of upstreams that speak Anthropic's Messages API. docs/engines.md describes each. */
export const anthropicQuirksSchema = z.object({
  cache_marks: z.union([z.literal(false), z.enum(["5m", "1h"])], "expected '5m', '1h' or false"),
  native_blocks: z.boolean(),
});

export type AnthropicQuirks = z.output<typeof anthropicQuirksSchema>;

export const DEFAULT_ANTHROPIC_QUIRKS: AnthropicQuirks = { cache_marks: "5m", native_blocks: true };

/** Anthropic's newer models refuse these, and its older ones refuse them beside thinking. */
export const SAMPLING_FIELDS = ["temperature", "top_p", "top_k"];
