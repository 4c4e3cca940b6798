import type { ModelFamily } from "./family.ts";
import { namedJson } from "./readers/named-json.ts";

const SEPARATOR = "<｜tool▁sep｜>";
const TAGS = {
  block: { opener: "<｜tool▁calls▁begin｜>", closer: "<｜tool▁calls▁end｜>" },
  call: "<｜tool▁call▁begin｜>",
  callEnd: "<｜tool▁call▁end｜>",
  headerTags: [SEPARATOR],
};
const FENCE = "```";

/** DeepSeek V3 and R1: the word "function", a separator, the name, and JSON in a code fence. */
export const deepseekV3: ModelFamily = {
  name: "deepseek_v3",
  engineParsers: { vllm: "deepseek_v3", sglang: "deepseekv3" },
  aliases: ["deepseek"],
  templatePattern: /<｜tool▁sep｜>.{0,100}```json/s,
  modelPattern: /deepseek[-_ ]?(r1|v3(?![._]\d\b))/i,
  calls: namedJson({
    ...TAGS,
    header: /^function<｜tool▁sep｜>([^`]+)```(?:json)?$/,
    footer: FENCE,
  }),
  endOfTurn: ["<｜end▁of▁sentence｜>"],
  constraint: {
    call: (name, schema, tags) => ({
      begin: [
        tags.piece(TAGS.block.opener),
        tags.piece(TAGS.call),
        "function",
        tags.piece(SEPARATOR),
        `${name}\n${FENCE}json\n`,
      ],
      schema,
      end: [`\n${FENCE}`, tags.piece(TAGS.callEnd), tags.piece(TAGS.block.closer)],
    }),
  },
};

/** DeepSeek V3.1: the same tags around the name, a separator and plain JSON. */
export const deepseekV31: ModelFamily = {
  name: "deepseek_v31",
  engineParsers: { vllm: "deepseek_v31", sglang: "deepseekv31" },
  aliases: ["deepseek31"],
  templatePattern: /<｜tool▁sep｜>(?!.{0,100}```json)/s,
  modelPattern: /deepseek[-_ ]?v3[._](1|2[-_ ]exp)/i,
  calls: namedJson({ ...TAGS, header: /^(.+)<｜tool▁sep｜>$/ }),
  endOfTurn: deepseekV3.endOfTurn,
  constraint: {
    call: (name, schema, tags) => ({
      begin: [tags.piece(TAGS.block.opener), tags.piece(TAGS.call), name, tags.piece(SEPARATOR)],
      schema,
      end: [tags.piece(TAGS.callEnd), tags.piece(TAGS.block.closer)],
    }),
  },
};
