import { deepseekV3 } from "./deepseek-v3.ts";
import type { ModelFamily } from "./family.ts";
import { invokeTags, xmlParameters } from "./readers/xml-parameters.ts";

/** The token that begins the name of each of DSML's elements. */
const DSML = "｜DSML｜";

/**
 * DSML: `<｜DSML｜invoke name="f">` holds `<｜DSML｜parameter name="key" string="true">` elements, or
 * a JSON object. The versions differ in the name of the element around the calls.
 */
function dsml(blockName: string) {
  const block = (prefix: string) => ({
    opener: `<${prefix}${blockName}>`,
    closer: `</${prefix}${blockName}>`,
  });
  return {
    templatePattern: new RegExp(`^(?=.*${DSML}).*(?:${DSML}|dsml_token\\W{1,9})${blockName}`, "s"),
    calls: xmlParameters({ block: block(DSML), ...invokeTags(DSML) }),
    strippedCalls: [xmlParameters({ block: block(""), ...invokeTags("") })],
    endOfTurn: deepseekV3.endOfTurn,
    constraint: {
      // Only the JSON form lets a grammar hold the arguments to their schema.
      call(name, schema, tags) {
        const token = tags.piece(DSML);
        return {
          begin: ["<", token, `${blockName}>\n<`, token, `invoke name="${name}">\n`],
          schema,
          end: ["\n</", token, "invoke>\n</", token, `${blockName}>`],
        };
      },
    },
  } satisfies Partial<ModelFamily>;
}

export const deepseekV32: ModelFamily = {
  name: "deepseek_v32",
  engineParsers: { vllm: "deepseek_v32", sglang: "deepseekv32" },
  aliases: ["deepseek32"],
  modelPattern: /deepseek[-_ ]?v3[._]2(?![-_ ]exp)/i,
  ...dsml("function_calls"),
};

export const deepseekV4: ModelFamily = {
  name: "deepseek_v4",
  engineParsers: { vllm: "deepseek_v4", sglang: "deepseekv4" },
  modelPattern: /deepseek[-_ ]?v4(?![._]\d\b)/i,
  ...dsml("tool_calls"),
};
