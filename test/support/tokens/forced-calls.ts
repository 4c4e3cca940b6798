import { WRITERS } from "../../families/samples.ts";

const jsonInDsml = (name) => (calls) =>
  WRITERS[name](calls.map(([tool]) => [tool, {}])).replace(
    /(?<=name="\w+">\n)/,
    `${JSON.stringify(calls[0][1])}\n`,
  );

/** Where a grammar forces another form than the one that a family's models usually write. */
const FORCED_FORMS = {
  deepseek_v32: jsonInDsml("deepseek_v32"),
  deepseek_v4: jsonInDsml("deepseek_v4"),
  pythonic: WRITERS.llama3_json,
};

/** The reply in which a family's model makes one call under a grammar. */
export const forcedCall = (family, name, args) =>
  (FORCED_FORMS[family] ?? WRITERS[family])([[name, args]]);

export const LOOK = {
  type: "function",
  name: "look",
  parameters: { type: "object", properties: { q: { type: "string" } }, required: ["q"] },
};
