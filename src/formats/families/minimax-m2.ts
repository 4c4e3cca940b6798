import type { ModelFamily } from "./family.ts";
import { invokeTags, xmlParameters } from "./readers/xml-parameters.ts";

const BLOCK = { opener: "<minimax:tool_call>", closer: "</minimax:tool_call>" };

/**
 * MiniMax M2: `<minimax:tool_call>` around
 * `<invoke name="f"><parameter name="key">value</parameter></invoke>`.
 */
export const minimaxM2: ModelFamily = {
  name: "minimax_m2",
  engineParsers: { vllm: "minimax_m2", sglang: "minimax-m2" },
  templatePattern: /<minimax:tool_call>/,
  modelPattern: /minimax[-_ ]?m2/i,
  calls: xmlParameters({ block: BLOCK, ...invokeTags("") }),
  endOfTurn: ["[e~["],
  constraint: {
    call: (name, _schema, tags) => ({
      begin: [tags.piece(BLOCK.opener), `\n<invoke name="${name}">\n`],
      end: [tags.piece(BLOCK.closer)],
    }),
  },
};
