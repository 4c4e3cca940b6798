import type { ModelFamily } from "./family.ts";
import { PYTHON } from "./readers/python-notation.ts";
import { taggedCalls } from "./readers/tagged-calls.ts";

const OPENER = "<|tool_call_start|>";
const CLOSER = "<|tool_call_end|>";

/** LFM2: `<|tool_call_start|>[f(key="value")]<|tool_call_end|>`. */
export const lfm2: ModelFamily = {
  name: "lfm2",
  engineParsers: { vllm: "lfm2", sglang: "lfm2" },
  templatePattern: /<\|tool_call_start\|>|<\|tool_list_start\|>/,
  modelPattern: /lfm[-_ ]?2/i,
  calls: taggedCalls({ openers: [OPENER], closer: CLOSER, notation: PYTHON }),
  endOfTurn: ["<|im_end|>"],
  constraint: {
    call: (name, _schema, tags) => ({
      begin: [tags.piece(OPENER), `[${name}(`],
      end: [tags.piece(CLOSER)],
    }),
  },
};
