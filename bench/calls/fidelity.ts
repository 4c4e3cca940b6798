/**
 * Judges whether a released call says what the model wrote. It shares no code with Callsign, and
 * parses no family's syntax: it looks for the call's name, keys and values in the model's own text,
 * in order, and allows only markup between them. So it errs towards calling a change unfaithful.
 */
import { type Call, isObject, parseArguments, type Reply } from "./replies.ts";

/** The words of the common families' markup, such as `<tool_call>` and `<arg_key>`. */
const MARKUP_WORDS = new Set(
  `tool call calls function functions name arguments argument args arg key value parameter
  parameters invoke begin end sep section json dsml minimax seed steptml action channel commentary
  constrain message`.split(/\s+/),
);
/** Matches a run of anything but the punctuation of markup, so a stray `%` is a word too. */
const WORD = /[^\s"'`\\{}[\]()<>|｜▁_/=:,]+/g;
const MARKUP_ATTRIBUTE = /string="(true|false)"|:\d+(?=<\|)/g;
const NULL_FIELD = /\\?["']?\w+\\?["']?\s*[:=]\s*(null|None)\b/g;
const NUMBER = /(?<![\w.-])-?\d+(\.\d+)?(e[-+]?\d+)?(?![\w.])/gi;
const WORDS_OF_CONSTANTS = { true: "true", false: "false", null: "(null|none)" };

/** A key or a scalar value. A key has the depth of its object, counted from the arguments. */
interface Piece {
  value: unknown;
  depth?: number;
}

/** Whether the call's name and arguments are in one of the replies, letter for letter. */
export function isVerbatim(call: Call, replies: Reply[]): boolean {
  return replies.some(
    ({ calls, text, reasoning }) =>
      calls.some((each) => each.name === call.name && each.arguments === call.arguments) ||
      [text, reasoning].some((each) => each.includes(call.name) && each.includes(call.arguments)),
  );
}

export function isFaithful(call: Call, replies: Reply[], toolNames: string[]): boolean {
  const values = parseArguments(call);
  const written = replies.flatMap(({ calls, text, reasoning }) => [
    ...calls.map((each) => `${each.name} ${each.arguments}`),
    text,
    reasoning,
  ]);
  const afterName = written.flatMap((text) =>
    [...text.matchAll(namePattern([call.name]))].map(({ 0: name, index }) =>
      text.slice(index + name.length),
    ),
  );
  const endsCall = (rest: string) => isMarkup(rest.split(namePattern(toolNames))[0]);

  return afterName.some((text) => {
    const rest = skipVerbatim(text, call.arguments) ?? (values && skipValues(text, values));
    return rest !== undefined && endsCall(rest);
  });
}

/** Matches any of the names, in any case and with any separators. */
function namePattern(names: string[]): RegExp {
  const loose = names.flatMap((name) => [escapeRegExp(name), name.split(/[\W_]+/).join("[-_. ]?")]);
  return new RegExp(`(?<![a-z\\d_])(${loose.join("|")})(?![a-z\\d_])`, "gi");
}

/** Returns the text after these arguments, or undefined unless only markup precedes them. */
function skipVerbatim(text: string, written: string): string | undefined {
  const at = text.indexOf(written);
  return at !== -1 && isMarkup(text.slice(0, at)) ? text.slice(at + written.length) : undefined;
}

/** Returns the text after these values, or undefined unless it begins with them and with markup. */
function skipValues(text: string, values: object): string | undefined {
  let rest = text;
  let depth: number | undefined;

  for (const piece of piecesOf(values, 0)) {
    const found = find(piece, rest);
    if (!found) return undefined;

    const gap = rest.slice(0, found.index);
    depth = depth === undefined ? 0 : depth + gap.split("{").length - gap.split("}").length;
    if (!isMarkup(gap) || (piece.depth ?? depth) !== depth) return undefined;
    rest = rest.slice(found.index + found[0].length);
  }
  return rest;
}

function piecesOf(value: unknown, depth: number): Piece[] {
  if (Array.isArray(value)) return value.flatMap((each) => piecesOf(each, depth));
  if (!isObject(value)) return [{ value }];
  return Object.entries(value).flatMap(([key, each]) => [
    { value: key, depth },
    ...piecesOf(each, depth + 1),
  ]);
}

function find({ value, depth }: Piece, text: string): RegExpExecArray | null | undefined {
  if (typeof value === "number") {
    return [...text.matchAll(NUMBER)].find(([written]) => Number(written) === value);
  }
  if (typeof value !== "string")
    return RegExp(`\\b${WORDS_OF_CONSTANTS[`${value}`]}\\b`, "i").exec(text);

  // A string may be written raw, as JSON, or as JSON inside a JSON string.
  const encode = (raw: string) => JSON.stringify(raw).slice(1, -1);
  const spellings = [value, encode(value), encode(encode(value))].map(escapeRegExp).join("|");
  const mayBeUnquoted = depth !== undefined || /^(-?[\d.]+|true|false)$/.test(value);
  const pattern = mayBeUnquoted
    ? `(?<![\\w.-])(${spellings})(?![\\w.])`
    : `(?<=["']|>\\n?)(${spellings})(?=\\\\?["']|\\n?<)`;
  return RegExp(pattern).exec(text);
}

/** A field that is `null` counts as markup, because it says no more than its absence does. */
function isMarkup(gap: string): boolean {
  const rest = gap.replace(NULL_FIELD, "").replace(MARKUP_ATTRIBUTE, "").replaceAll("\\n", "");
  const words = rest.toLowerCase().match(WORD) ?? [];
  const hasValue = /:\s*["'](?!function["'])[^"']+["']\s*[,}]/.test(rest);
  return !hasValue && words.every((word) => MARKUP_WORDS.has(word));
}

const escapeRegExp = (text: string) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
