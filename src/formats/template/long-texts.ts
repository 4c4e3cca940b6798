import { isJsonObject } from "../../base/json.ts";

/** Templates may compare a shorter text with words of their own. */
const LONG_TEXT = 256;

const BLANK = /@(\d+)_+@/g;

/** How many characters the strings in a JSON value have together. */
export function lengthOfTexts(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum: number, each) => sum + lengthOfTexts(each), 0);
}

/**
 * The long texts among a template's variables that it shows whole: it may drop or cut any, as it
 * does old reasoning. It is run on numbered blanks of the same lengths, which are cheap to shield.
 */
export function shownTexts(variables: unknown, render: (variables: unknown) => string): string[] {
  const texts: string[] = [];

  function blank(value: unknown): unknown {
    if (typeof value === "string" && value.length >= LONG_TEXT) {
      return `${`@${texts.push(value) - 1}`.padEnd(value.length - 1, "_")}@`;
    }
    if (Array.isArray(value)) return value.map(blank);
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, blank(each)]));
  }

  return [...render(blank(variables)).matchAll(BLANK)].flatMap(([shown, number]) => {
    const text = texts[Number(number)];
    return text?.length === shown.length ? text.trim() : [];
  });
}
