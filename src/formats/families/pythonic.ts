import type { ModelFamily } from "./family.ts";
import { PYTHON } from "./readers/python-notation.ts";
import { taggedCalls } from "./readers/tagged-calls.ts";

/** Llama 4: `[f(key="value")]` as the whole reply, perhaps between tags. */
export const pythonic: ModelFamily = {
  name: "pythonic",
  engineParsers: { vllm: "llama4_pythonic", sglang: "pythonic" },
  templatePattern: /<\|python_start\|>|<\|header_start\|>/,
  modelPattern: /llama[-_. ]?4(?![\db])/i,
  calls: taggedCalls({
    openers: ["<|python_start|>"],
    closer: "<|python_end|>",
    notation: PYTHON,
    isOpenerOptional: true,
    mayEncloseText: true,
  }),
  endOfTurn: ["<|eot|>", "<|eom|>"],
  constraint: {
    // A grammar cannot tell where Python ends without a closing tag. These models also write JSON.
    call: (name, schema) => ({ begin: [`{"name": "${name}", "parameters": `], schema, end: ["}"] }),
  },
};
