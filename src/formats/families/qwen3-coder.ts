import type { ModelFamily } from "./family.ts";
import { xmlParameters } from "./readers/xml-parameters.ts";

const TAGS = {
  opener: "<tool_call>",
  closer: "</tool_call>",
  function: "<function=",
  functionEnd: "</function>",
  parameter: "<parameter=",
  parameterEnd: "</parameter>",
};

/**
 * Qwen3-Coder, and Qwen from 3.5 on:
 * `<tool_call><function=f><parameter=key>value</parameter></function></tool_call>`.
 */
export const qwen3Coder: ModelFamily = {
  name: "qwen3_coder",
  templatePattern: /<parameter=/,
  modelPattern: /qwen[-_ ]?3([-_ ]?coder|[._][5-9](?!\d*b))/i,
  calls: xmlParameters(TAGS),
  endOfTurn: ["<|im_end|>"],
  constraint: {
    call: (name, _schema, tags) => ({
      begin: [tags.piece(TAGS.opener), `\n${TAGS.function}${name}>\n`],
      end: [tags.piece(TAGS.closer)],
    }),
    separator: "\n",
  },
};
