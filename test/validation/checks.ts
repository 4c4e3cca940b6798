import { checkJson } from "../../src/turn/validation/check-json.ts";

export const fields = (properties) => ({ type: "object", properties });

export function argumentsCheck(text, schema?, options?) {
  return { text, schema, isArguments: true, mends: true, ...options };
}

export async function check(text, schema?, options?) {
  const [verdict] = await checkJson([argumentsCheck(text, schema, options)]);
  return verdict;
}
