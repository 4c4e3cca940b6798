import type { ModelFamily } from "./family.ts";
import { jsonNotation } from "./readers/json-calls.ts";
import { taggedCalls } from "./readers/tagged-calls.ts";

const OPENER = "<|START_ACTION|>";
const CLOSER = "<|END_ACTION|>";

/** Cohere's Command: `<|START_ACTION|>[{"tool_name": "f", "parameters": {…}}]<|END_ACTION|>`. */
export const cohere: ModelFamily = {
  name: "cohere",
  engineParsers: { vllm: "cohere_command4", sglang: "cohere_command4" },
  aliases: ["cohere_command3"],
  templatePattern: /<\|START_ACTION\|>/,
  modelPattern: /command[-_ ]?(a\b|r7b)/i,
  calls: taggedCalls({
    openers: [OPENER],
    closer: CLOSER,
    notation: jsonNotation({ takesList: true, nameKey: "tool_name" }),
  }),
  reasoning: { opener: "<|START_THINKING|>", closer: "<|END_THINKING|>" },
  answerTags: ["<|START_RESPONSE|>", "<|END_RESPONSE|>", "<|START_TEXT|>", "<|END_TEXT|>"],
  endOfTurn: ["<|END_OF_TURN_TOKEN|>"],
  constraint: {
    call: (name, schema, tags) => ({
      begin: [
        tags.piece(OPENER),
        `[\n    {"tool_call_id": "0", "tool_name": "${name}", "parameters": `,
      ],
      schema,
      end: ["}\n]", tags.piece(CLOSER)],
    }),
  },
};
