import type { ModelFamily } from "./family.ts";
import { jsonNotation } from "./readers/json-calls.ts";
import { taggedCalls } from "./readers/tagged-calls.ts";

const OPENER = "<tool_call>";
const CLOSER = "</tool_call>";

/** Hermes and most Qwen models: `<tool_call>{"name": "f", "arguments": {…}}</tool_call>`. */
export const hermes: ModelFamily = {
  name: "hermes",
  engineParsers: { vllm: "hermes", sglang: "qwen" },
  aliases: ["qwen25", "qwen3_json"],
  templatePattern: /<tool_call>.{0,40}"name\\?"/s,
  modelPattern: /qwen|qwq|hermes/i,
  calls: taggedCalls({ openers: [OPENER], closer: CLOSER, notation: jsonNotation() }),
  endOfTurn: ["<|im_end|>"],
  constraint: {
    call: (name, schema, tags) => ({
      begin: [tags.piece(OPENER), `\n{"name": "${name}", "arguments": `],
      schema,
      end: ["}\n", tags.piece(CLOSER)],
    }),
    separator: "\n",
  },
};
