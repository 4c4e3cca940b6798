import type { ModelFamily } from "./family.ts";
import { bareJson } from "./readers/bare-json.ts";

/** Llama 3: `{"name": "f", "parameters": {…}}` as the whole reply, perhaps after a tag. */
export const llama3Json: ModelFamily = {
  name: "llama3_json",
  templatePattern: /<\|python_tag\|>|<\|start_header_id\|>ipython/,
  modelPattern: /llama[-_. ]?3/i,
  calls: bareJson({ prefix: "<|python_tag|>" }),
  endOfTurn: ["<|eot_id|>", "<|eom_id|>"],
  constraint: {
    call: (name, schema) => ({ begin: [`{"name": "${name}", "parameters": `], schema, end: ["}"] }),
  },
  takesOneCallPerMessage: true,
};
