import type { ModelFamily } from "./family.ts";
import { GEMMA } from "./readers/gemma-notation.ts";
import { taggedCalls } from "./readers/tagged-calls.ts";

const OPENER = "<|tool_call>";
const CLOSER = "<tool_call|>";

/** Gemma 4: `<|tool_call>call:f{key:<|"|>value<|"|>}<tool_call|>`. */
export const gemma4: ModelFamily = {
  name: "gemma4",
  engineParsers: { vllm: "gemma4", sglang: "gemma4" },
  templatePattern: /<\|tool_call>/,
  modelPattern: /gemma[-_ ]?4(?![\db])/i,
  calls: taggedCalls({ openers: [OPENER], closer: CLOSER, notation: GEMMA }),
  reasoning: { opener: "<|channel>", closer: "<channel|>", label: "thought" },
  // A model that has made its calls goes on to open their results.
  endOfTurn: ["<turn|>", "<|tool_response>"],
  constraint: {
    call: (name, _schema, tags) => ({
      begin: [tags.piece(OPENER), `call:${name}{`],
      end: [tags.piece(CLOSER)],
    }),
  },
};
