import type { Violation } from "../schema/violations.ts";
import { mendSyntax } from "./mend-syntax.ts";

const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE][-+]?\d\d?)?$/;
/** A double keeps any decimal number of up to this many digits. */
const EXACT_DIGITS = 15;

/** A string that may hold no item or several: blank, a word for nothing, encoded, or separated. */
const MAY_BE_A_LIST = /^(?:$|[[{("'`]|(?:null|none|undefined)$)|[\s,;|]|\]$/i;

/**
 * The JSON texts that a scalar may have been meant as, of whatever type. `source` is the scalar's
 * own JSON text. None of them loses or adds anything.
 */
export function readingsOf({ value, via = "" }: Violation, source: string): string[] {
  // Among a list's items, `[1, 2]` may stand for `[[1], [2]]` or for `[[1, 2]]`.
  const asList = /items$/i.test(via) ? [] : [`[${source}]`];
  if (typeof value === "number" || typeof value === "boolean") return [`"${source}"`, ...asList];
  if (typeof value !== "string") return [];

  const decoded = decode(value);
  return [...(decoded ? [decoded] : []), ...(MAY_BE_A_LIST.test(value) ? [] : asList)];
}

function decode(text: string): string | undefined {
  if (/^(?:[tT]rue|[fF]alse)$/.test(text)) return text.toLowerCase();
  if (/^\s*[[{]/.test(text)) return mendSyntax(text)?.trim();

  const [, whole, fraction = ""] = NUMBER.exec(text) ?? [];
  const number = Number(text);
  if (whole === undefined || Math.abs(number) > Number.MAX_SAFE_INTEGER) return undefined;
  if (whole.length + fraction.length > EXACT_DIGITS && `${number}` !== text) return undefined;
  // Clients in typed languages refuse `3.0` as an integer.
  return Number.isInteger(number) ? `${number}` : text;
}
