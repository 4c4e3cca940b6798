import * as z from "zod";

/** The quirks of upstreams that speak the Responses API. docs/engines.md describes each. */
export const responsesQuirksSchema = z.object({
  hosted_tools: z.union([z.boolean(), z.array(z.string())], "expected true, false or tool types"),
  omit_tools_with: z.array(z.string()),
  native_tools: z.boolean(),
  native_tool_choice: z.boolean(),
  hold_first_token: z.boolean(),
});

export type ResponsesQuirks = z.output<typeof responsesQuirksSchema>;

export const DEFAULT_RESPONSES_QUIRKS: ResponsesQuirks = {
  hosted_tools: true,
  omit_tools_with: [],
  native_tools: false,
  native_tool_choice: true,
  hold_first_token: false,
};
