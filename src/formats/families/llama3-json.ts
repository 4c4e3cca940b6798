import type { ModelFamily } from "./family.ts";
import { jsonNotation } from "./readers/json-calls.ts";
import { taggedCalls } from "./readers/tagged-calls.ts";

/** Llama 3: `{"name": "f", "parameters": {…}}` as the whole reply, perhaps after a tag. */
export const llama3Json: ModelFamily = {
  name: "llama3_json",
  engineParsers: { vllm: "llama3_json", sglang: "llama3" },
  aliases: ["llama", "llama4_json"],
  templatePattern: /<\|python_tag\|>|<\|start_header_id\|>ipython/,
  modelPattern: /llama[-_. ]?3/i,
  calls: taggedCalls({
    openers: ["<|python_tag|>"],
    notation: jsonNotation(),
    isOpenerOptional: true,
  }),
  endOfTurn: ["<|eot_id|>", "<|eom_id|>"],
  constraint: {
    call: (name, schema) => ({ begin: [`{"name": "${name}", "parameters": `], schema, end: ["}"] }),
  },
  takesOneCallPerMessage: true,
};
