import type { ModelFamily } from "./family.ts";
import { xmlParameters } from "./readers/xml-parameters.ts";

const TAGS = {
  function: "<function=",
  functionEnd: "</function>",
  parameter: "<parameter=",
  parameterEnd: "</parameter>",
  hasLineBreaks: true,
};

/** Calls that are `<function=f><parameter=key>value</parameter></function>` inside a block. */
export function functionElements(block: {
  opener: string;
  closer: string;
}): Pick<ModelFamily, "calls" | "constraint"> {
  return {
    calls: xmlParameters({ block, ...TAGS }),
    constraint: {
      call: (name, _schema, tags) => ({
        begin: [tags.piece(block.opener), `\n${TAGS.function}${name}>\n`],
        end: [tags.piece(block.closer)],
      }),
      separator: "\n",
    },
  };
}

/** Qwen3-Coder, Qwen from 3.5 on, and others that took up their syntax, such as Granite 4.2. */
export const qwen3Coder: ModelFamily = {
  name: "qwen3_coder",
  engineParsers: { vllm: "qwen3_coder", sglang: "qwen3_coder" },
  aliases: [
    "qwen3_xml",
    "qwen_coder",
    "qwen_xml",
    "step3p5",
    "step5",
    "nanbeige",
    "granite_toolcall_parser",
  ],
  templatePattern: /^(?!.*<seed:tool_call>).*<parameter=/s,
  modelPattern: /qwen[-_ ]?3([-_ ]?coder|[._][5-9](?!\d*b))|step[-_ ]?3[._p]5|granite[-_ ]?4[._]2/i,
  ...functionElements({ opener: "<tool_call>", closer: "</tool_call>" }),
  endOfTurn: ["<|im_end|>"],
};
