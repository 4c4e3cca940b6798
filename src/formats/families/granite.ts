import type { ModelFamily } from "./family.ts";
import { hermes } from "./hermes.ts";
import { jsonNotation } from "./readers/json-calls.ts";
import { taggedCalls } from "./readers/tagged-calls.ts";

const LIST_OPENER = "<|tool_call|>";
const CALL_OPENER = "<function_call>";
const END_OF_TEXT = ["<|end_of_text|>"];

/** Granite 3: `<|tool_call|>[{"name": "f", "arguments": {…}}]`. 3.1 may write `<tool_call>`. */
export const granite: ModelFamily = {
  name: "granite",
  engineParsers: { vllm: "granite" },
  templatePattern: /<\|start_of_role\|>(?:available_)?tools|<\|start_of_role\|>assistant_tool_call/,
  modelPattern: /granite[-_ ]?3(?!\d*b)/i,
  calls: taggedCalls({
    openers: [LIST_OPENER, "<tool_call>"],
    notation: jsonNotation({ takesList: true }),
  }),
  endOfTurn: END_OF_TEXT,
  constraint: {
    call: (name, schema, tags) => ({
      begin: [tags.piece(LIST_OPENER), `[{"name": "${name}", "arguments": `],
      schema,
      end: ["}]"],
    }),
  },
};

/** Granite 4.0 and 4.1, which write calls as Hermes does. */
export const granite4: ModelFamily = {
  ...hermes,
  name: "granite4",
  engineParsers: { vllm: "granite4", sglang: "hermes" },
  aliases: [],
  modelPattern: /granite[-_ ]?4/i,
  endOfTurn: END_OF_TEXT,
};

/** granite-20b-functioncalling: `<function_call> {"name": "f", "arguments": {…}}`. */
export const granite20b: ModelFamily = {
  name: "granite-20b-fc",
  engineParsers: { vllm: "granite-20b-fc" },
  templatePattern: /<function_call>/,
  modelPattern: /granite[-_ ]?20b[-_ ]?f/i,
  calls: taggedCalls({ openers: [CALL_OPENER], notation: jsonNotation() }),
  constraint: {
    call: (name, schema, tags) => ({
      begin: [tags.piece(CALL_OPENER), ` {"name": "${name}", "arguments": `],
      schema,
      end: ["}"],
    }),
    separator: " ",
  },
};
