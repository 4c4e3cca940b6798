import { isJsonObject } from "../../base/json.ts";
import { anyOf } from "../tag-finder.ts";

/** A noncharacter, which Unicode sets aside for a program's own use. */
const ESCAPE = "\ufdd0";
const FIRST_STAND_IN = 0xe000;
const ESCAPE_CODE = ESCAPE.charCodeAt(0);

const BRACKETS = ["<", ">", "[", "]"];
const ALWAYS_ESCAPED = [ESCAPE, ...BRACKETS];

/** By a character's code, the code of its stand-in, or 0. */
const STAND_INS = new Uint16Array(0x10000);
for (const [at, character] of ALWAYS_ESCAPED.entries()) {
  STAND_INS[character.charCodeAt(0)] = FIRST_STAND_IN + 1 + at;
}

/** Templates make tags of the words under these keys, as in `'<' ~ key ~ '>'`. */
const CLIENT_WORDS = ["name", "parameters", "arguments"];

/**
 * A template returns one string, in which its markers and the users' text look alike. So whatever
 * could be part of a marker in that text is escaped on the way in, and restored once the string has
 * been split at the markers. Brackets are always escaped: a template that trims or joins texts
 * could otherwise complete a marker.
 */
export class Shield {
  /** What each stand-in stands for. The first stands for nothing, and only breaks a word up. */
  readonly #originals: string[];
  /** The first character of a marker that begins with no bracket. */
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
  cover(value: unknown, mayBecomeTag = false): unknown {
    if (typeof value === "string") {
      const isMarkerWord = mayBecomeTag && this.#markerWords.has(wordIn(value));
      return (isMarkerWord ? this.#escape("") : "") + this.#coverText(value);
    }
    if (Array.isArray(value)) return value.map((each) => this.cover(each, mayBecomeTag));
    if (!isJsonObject(value)) return value;

    // To a template, a key that is there is defined.
    const entries = Object.entries(value).filter(([, each]) => each !== undefined);
    return Object.fromEntries(
      entries.map(([key, each]) => [
        this.cover(key, mayBecomeTag),
        this.cover(each, mayBecomeTag || CLIENT_WORDS.includes(key)),
      ]),
    );
  }

  uncover(text: string): string {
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

  #coverText(text: string): string {
    const covered = escapeBrackets(text);
    return this.#unbracketed ? covered.replace(this.#unbracketed, this.#escape) : covered;
  }

  readonly #escape = (original: string): string =>
    ESCAPE + String.fromCharCode(FIRST_STAND_IN + this.#originals.indexOf(original));
}

/** A loop, because `replace` takes a hundred bytes for each of what may be millions of brackets. */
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

/** The `im_end` of `|im_end|`, or the `think` of `/think`. */
function wordIn(text: string): string | undefined {
  return /^[\s/|｜]*([^\s/|｜]+)[\s/|｜]*$/.exec(text)?.[1];
}
