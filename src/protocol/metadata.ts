import type * as z from "zod";
import { jsonObject, wrongType } from "../base/zod-schemas.ts";

const MAX_PAIRS = 16;
const MAX_KEY_LENGTH = 64;
const MAX_VALUE_LENGTH = 512;

/** Checks metadata against OpenAI's limits, which count characters and not UTF-16 units. */
export const metadata = jsonObject.superRefine((pairs, context) => {
  const keys = Object.keys(pairs);
  if (keys.length > MAX_PAIRS) {
    const message = `expected at most ${MAX_PAIRS} pairs`;
    context.addIssue({ code: "custom", message, input: keys.length });
    return;
  }

  for (const key of keys) {
    const value = pairs[key];
    if (isLonger(key, MAX_KEY_LENGTH)) {
      const message = `expected keys of at most ${MAX_KEY_LENGTH} characters`;
      context.addIssue({ code: "custom", message, input: key });
    } else if (typeof value !== "string") {
      context.addIssue({ code: "custom", ...wrongType("a string"), input: value, path: [key] });
    } else if (isLonger(value, MAX_VALUE_LENGTH)) {
      const message = `expected a string of at most ${MAX_VALUE_LENGTH} characters`;
      context.addIssue({ code: "custom", message, input: value, path: [key] });
    }
  }
});

function isLonger(text: string, limit: number): boolean {
  return text.length > 2 * limit || [...text].length > limit;
}

export type Metadata = z.output<typeof metadata>;
