import { isJsonObject } from "../../base/json.ts";
import { anyOf } from "../../base/tag-finder.ts";

/** Begins an escape sequence. It is a noncharacter, which Unicode reserves for internal use. */
const ESCAPE = "\ufdd0";
const FIRST_STAND_IN = 0xe000;
const ESCAPE_CODE = ESCAPE.charCodeAt(0);

const BRACKETS = ["<", ">", "[", "]"];
const ALWAYS_ESCAPED = [ESCAPE, ...BRACKETS];

/** Maps a character's code to the code that follows `ESCAPE` in its place, or to 0 for none. */
const STAND_INS = new Uint16Array(0x10000);
for (const [at, character] of ALWAYS_ESCAPED.entries()) {
  STAND_INS[character.charCodeAt(0)] = FIRST_STAND_IN + 1 + at;
}

/** Templates build tags from the client's words under these keys, as in `'<' ~ key ~ '>'`. */
const CLIENT_WORDS = ["name", "parameters", "arguments"];

/**
 * Keeps a client's text from injecting markers into a prompt. A template returns one string, in
 * which its own markers and the client's text look alike. So whatever could be part of a marker is
 * escaped before rendering, and restored after the string has been split at the markers. Brackets
 * are always escaped, because a template that trims or joins texts could otherwise complete a
 * marker.
 */
export class MarkerEscaper {
  /**
   * The original of each escape sequence. The first is empty, and serves only to break up a word.
   */
  readonly #originals: string[];
  /** Matches the first character of any marker that does not begin with a bracket. */
  readonly #unbracketed: RegExp | undefined;
  readonly #markerWords: Set<string | undefined>;

  constructor(markers: string[]) {
    const unbracketed = markers.filter((marker) => !BRACKETS.includes(marker.charAt(0)));
    const escaped = [...ALWAYS_ESCAPED, ...unbracketed];
    this.#originals = ["", ...new Set(escaped.map((text) => text.charAt(0)))];
    if (unbracketed.length > 0) this.#unbracketed = new RegExp(`(?=${anyOf(unbracketed)})[^]`, "g");
    this.#markerWords = new Set(markers.map((marker) => wordIn(marker.slice(1, -1))));
    this.#markerWords.delete(undefined);
  }

  /** Copies a JSON value, with every string and key escaped. */
  escape(value: unknown, mayBecomeTag = false): unknown {
    if (typeof value === "string") {
      const isMarkerWord = mayBecomeTag && this.#markerWords.has(wordIn(value));
      return (isMarkerWord ? this.#sequenceFor("") : "") + this.#escapeText(value);
    }
    if (Array.isArray(value)) return value.map((each) => this.escape(each, mayBecomeTag));
    if (!isJsonObject(value)) return value;

    // To a template, a key that is there is defined.
    const entries = Object.entries(value).filter(([, each]) => each !== undefined);
    return Object.fromEntries(
      entries.map(([key, each]) => [
        this.escape(key, mayBecomeTag),
        this.escape(each, mayBecomeTag || CLIENT_WORDS.includes(key)),
      ]),
    );
  }

  unescape(text: string): string {
    if (!text.includes(ESCAPE)) return text;

    const codes = new Uint16Array(text.length);
    let end = 0;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      const isPair = code === ESCAPE_CODE;
      const original = isPair
        ? this.#originals[text.charCodeAt(at + 1) - FIRST_STAND_IN]
        : undefined;

      if (original === undefined) codes[end++] = code;
      else at++;
      if (original) codes[end++] = original.charCodeAt(0);
    }
    return textOf(codes, end);
  }

  #escapeText(text: string): string {
    const escaped = escapeBrackets(text);
    return this.#unbracketed ? escaped.replace(this.#unbracketed, this.#sequenceFor) : escaped;
  }

  readonly #sequenceFor = (original: string): string =>
    ESCAPE + String.fromCharCode(FIRST_STAND_IN + this.#originals.indexOf(original));
}

/** Uses a loop, because `replace` allocates about 100 bytes a match, and there may be millions. */
function escapeBrackets(text: string): string {
  if (!ALWAYS_ESCAPED.some((character) => text.includes(character))) return text;

  const codes = new Uint16Array(2 * text.length);
  let end = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const standIn = STAND_INS[code];
    if (standIn) codes[end++] = ESCAPE_CODE;
    codes[end++] = standIn || code;
  }
  return textOf(codes, end);
}

function textOf(codes: Uint16Array, length: number): string {
  return Buffer.from(codes.buffer, 0, 2 * length).toString("utf16le");
}

/** Extracts the word of a tag: `im_end` from `|im_end|`, or `think` from `/think`. */
function wordIn(text: string): string | undefined {
  return /^[\s/|｜]*([^\s/|｜]+)[\s/|｜]*$/.exec(text)?.[1];
}
