import type { ModelFamily } from "./family.ts";
import { xmlParameters } from "./readers/xml-parameters.ts";

const TAGS = {
  block: { opener: "<tool_call>", closer: "</tool_call>" },
  function: "<function=",
  functionEnd: "</function>",
  parameter: "<parameter=",
  parameterEnd: "</parameter>",
  hasLineBreaks: true,
};

/**
 * Qwen3-Coder, and Qwen from 3.5 on:
 * `<tool_call><function=f><parameter=key>value</parameter></function></tool_call>`.
 */
export const qwen3Coder: ModelFamily = {
  name: "qwen3_coder",
  engineParsers: { vllm: "qwen3_coder", sglang: "qwen3_coder" },
  aliases: [
    "qwen3_xml",
    "qwen_coder",
    "qwen_xml",
    "step3p5",
    "nanbeige",
    "granite_toolcall_parser",
  ],
  templatePattern: /<parameter=/,
  modelPattern: /qwen[-_ ]?3([-_ ]?coder|[._][5-9](?!\d*b))/i,
  calls: xmlParameters(TAGS),
  endOfTurn: ["<|im_end|>"],
  constraint: {
    call: (name, _schema, tags) => ({
      begin: [tags.piece(TAGS.block.opener), `\n${TAGS.function}${name}>\n`],
      end: [tags.piece(TAGS.block.closer)],
    }),
    separator: "\n",
  },
};
