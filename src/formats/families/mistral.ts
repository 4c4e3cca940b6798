import type { ModelFamily } from "./family.ts";
import { namedJson } from "./readers/named-json.ts";

const CALLS = "[TOOL_CALLS]";
const ARGS = "[ARGS]";

/** Mistral: `[TOOL_CALLS]f[ARGS]{…}`, or from older models `[TOOL_CALLS][{"name": …}, …]`. */
export const mistral: ModelFamily = {
  name: "mistral",
  engineParsers: { vllm: "mistral", sglang: "mistral" },
  templatePattern: /\[TOOL_CALLS\]/,
  modelPattern: /mi[sx]tral|ministral|magistral|devstral|codestral/i,
  calls: namedJson({
    call: CALLS,
    headerTags: ["[CALL_ID]", ARGS],
    header: /^([^[]+)(?:\[CALL_ID\][^[]*)?(?:\[ARGS\])?$/,
    takesList: true,
    bare: { prefixes: ["["], afterName: ["{", ARGS] },
  }),
  reasoning: { opener: "[THINK]", closer: "[/THINK]", replaysAsPart: true },
  constraint: {
    call: (name, schema, tags) =>
      tags.isInTemplate(ARGS)
        ? { begin: [tags.piece(CALLS), name, tags.piece(ARGS)], schema, end: [] }
        : { begin: [tags.piece(CALLS), `[{"name": "${name}", "arguments": `], schema, end: ["}]"] },
  },
  quirks: { call_ids: "nine_characters", assistant_after_tool: true },
};
