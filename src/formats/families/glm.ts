import { requiredOf } from "../../protocol/json-schema/resolve.ts";
import type { ModelFamily } from "./family.ts";
import { xmlParameters } from "./readers/xml-parameters.ts";

const TAGS = {
  function: "<tool_call>",
  functionEnd: "</tool_call>",
  parameter: "<arg_key>",
  key: { end: "</arg_key>", value: "<arg_value>" },
  parameterEnd: "</arg_value>",
};

/**
 * GLM-4.5 and 4.6: `<tool_call>f<arg_key>key</arg_key><arg_value>value</arg_value></tool_call>`,
 * with a line break after the name and after each element.
 */
export const glm45: ModelFamily = {
  name: "glm45",
  engineParsers: { vllm: "glm45", sglang: "glm" },
  aliases: ["glm45_moe", "glm4_moe"],
  templatePattern: /<arg_key>/,
  modelPattern: /glm[-_ ]?4[._][56]/i,
  calls: xmlParameters(TAGS),
  endOfTurn: ["<|user|>", "<|observation|>"],
  constraint: {
    call: (name, _schema, tags) => ({
      begin: [tags.piece(TAGS.function), `${name}\n`],
      end: [tags.piece(TAGS.functionEnd)],
    }),
    separator: "\n",
  },
};

/** GLM from 4.7 on, which writes the same calls without the line breaks. */
export const glm47: ModelFamily = {
  ...glm45,
  name: "glm47",
  engineParsers: { vllm: "glm47", sglang: "glm47" },
  aliases: ["glm47_moe"],
  templatePattern: /\}<arg_key>/,
  modelPattern: /glm[-_ ]?(4[._][7-9]|5)/i,
  constraint: {
    // Something must end the name, or the model could go on to write a longer one.
    call: (name, schema, tags) => ({
      begin: [
        tags.piece(TAGS.function),
        name,
        requiredOf(schema).size > 0 ? tags.piece(TAGS.parameter) : "\n",
      ],
      end: [tags.piece(TAGS.functionEnd)],
    }),
    separator: "\n",
  },
};
