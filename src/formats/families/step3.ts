import type { ModelFamily } from "./family.ts";
import { invokeTags, xmlParameters } from "./readers/xml-parameters.ts";

const BLOCK = { opener: "<｜tool_calls_begin｜>", closer: "<｜tool_calls_end｜>" };
const WRAPPER = {
  opener: "<｜tool_call_begin｜>",
  word: "function",
  separator: "<｜tool_sep｜>",
  closer: "<｜tool_call_end｜>",
};

/**
 * Step 3: tags like DeepSeek's around `<steptml:invoke name="f">`, which holds
 * `<steptml:parameter name="key">` elements. Step 3.5 writes calls as Qwen3-Coder does.
 */
export const step3: ModelFamily = {
  name: "step3",
  engineParsers: { vllm: "step3", sglang: "step3" },
  templatePattern: /<steptml:invoke/,
  modelPattern: /\bstep[-_ ]?3(?![._p]?\d)/i,
  calls: xmlParameters({ block: BLOCK, wrapper: WRAPPER, ...invokeTags("steptml:") }),
  endOfTurn: ["<|EOT|>"],
  constraint: {
    call: (name, _schema, tags) => ({
      begin: [
        tags.piece(BLOCK.opener),
        tags.piece(WRAPPER.opener),
        WRAPPER.word,
        tags.piece(WRAPPER.separator),
        `<steptml:invoke name="${name}">`,
      ],
      end: [tags.piece(WRAPPER.closer), tags.piece(BLOCK.closer)],
    }),
  },
};
