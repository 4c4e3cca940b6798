import { JsonNesting, parseJson } from "../../../base/json.ts";

const FENCE = "```";
const OPENING_FENCE = /^```(?:json(?![\w"'])|(?=[\s{[]))/i;

/**
 * A string in either kind of quotes, a word with the colon that makes it a key, or a comma before a
 * closing bracket. A comma after an opening bracket is matched only so that it stays.
 */
const TOKEN =
  /"[^"\\]*(?:\\.[^"\\]*)*("?)|'[^'\\]*(?:\\.[^'\\]*)*('?)|([\w$]+)(\s*:)?|[{[]\s*,|,(?=\s*[\]}])/gs;
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids these inside a string.
const NOT_PLAIN = /\\.|["\x00-\x1f]/gs;
const PYTHON_LITERALS = new Map(Object.entries({ True: "true", False: "false", None: "null" }));

/** Returns the strict JSON that a text certainly means, or undefined if there is any doubt. */
export function mendSyntax(given: string): string | undefined {
  const text = withoutFence(given);
  // Outside any brackets, `None` or a word in single quotes may as well be prose.
  const strict = /^\s*[{["]/.test(text) ? text.replace(TOKEN, mendToken) : text;
  // Anything but closing brackets after the value may be a part of it that would be lost.
  const end = new JsonNesting().take(strict);
  const rest = strict.slice(end);
  const mended = /[^ \t\n\r]/.test(rest) && !/[^\s}\]]/.test(rest) ? strict.slice(0, end) : strict;
  return parseJson(mended) === undefined ? undefined : mended;
}

/** A token that has no certain reading stays as it is, and then the text does not parse. */
function mendToken(token: string, double?: string, single?: string, word?: string, colon?: string) {
  if (double || single)
    return `"${token.slice(1, -1).replace(NOT_PLAIN, (part) => mendEscape(part, Boolean(single)))}"`;
  if (word && colon && !/^\d/.test(word)) return `"${word}"${colon}`;
  return token === "," ? "" : (PYTHON_LITERALS.get(token) ?? token);
}

function mendEscape(part: string, isSingleQuoted: boolean): string {
  if (part.length === 1) return JSON.stringify(part).slice(1, -1);
  if (!isSingleQuoted) return part;
  // Python and JavaScript read `\/` differently, so it becomes an escape that JSON refuses.
  return part === "\\'" ? "'" : part.replace("/", "?");
}

function withoutFence(text: string): string {
  const trimmed = text.trim();
  const opening = OPENING_FENCE.exec(trimmed)?.[0];
  if (!opening || !trimmed.endsWith(FENCE)) return text;
  return trimmed.slice(opening.length, -FENCE.length).trim();
}
