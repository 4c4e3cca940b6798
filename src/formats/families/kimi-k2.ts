import type { ModelFamily } from "./family.ts";
import { namedJson } from "./readers/named-json.ts";

const ARGUMENTS = "<|tool_call_argument_begin|>";
const TAGS = {
  block: { opener: "<|tool_calls_section_begin|>", closer: "<|tool_calls_section_end|>" },
  call: "<|tool_call_begin|>",
  callEnd: "<|tool_call_end|>",
};

/** Kimi K2 and K2.5: the call's id, `functions.f:0`, then a tag and JSON. */
export const kimiK2: ModelFamily = {
  name: "kimi_k2",
  engineParsers: { vllm: "kimi_k2", sglang: "kimi_k2" },
  aliases: ["kimik2"],
  templatePattern: /<\|tool_call_argument_begin\|>/,
  modelPattern: /kimi[-_ ]?k2/i,
  calls: namedJson({
    ...TAGS,
    headerTags: [ARGUMENTS],
    header: /^(?:functions\.)?([^:]+):\d+<\|tool_call_argument_begin\|>$/,
  }),
  strippedCalls: [
    namedJson({
      call: TAGS.call,
      headerTags: [],
      header: /^functions\.([^:]+):\d+$/,
      bare: { prefixes: ["functions."] },
    }),
  ],
  // K2 itself writes `<think>`. These are the tags of Kimi-VL and Kimi-Dev.
  reasoning: { opener: "◁think▷", closer: "◁/think▷" },
  endOfTurn: ["<|im_end|>"],
  constraint: {
    call: (name, schema, tags) => ({
      begin: [
        tags.piece(TAGS.block.opener),
        tags.piece(TAGS.call),
        `functions.${name}:0`,
        tags.piece(ARGUMENTS),
      ],
      schema,
      end: [tags.piece(TAGS.callEnd), tags.piece(TAGS.block.closer)],
    }),
  },
  // The template shows a past call's name only as part of its id.
  quirks: { call_ids: "numbered" },
};
