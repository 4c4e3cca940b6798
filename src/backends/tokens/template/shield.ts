import { isJsonObject } from "../../../protocol/json.ts";
import { anyOf } from "../tag-finder.ts";

/** A noncharacter, which Unicode sets aside for a program's own use. */
const ESCAPE = "\ufdd0";
const FIRST_STAND_IN = 0xe000;
const ESCAPED = /\ufdd0./gs;

const BRACKETS = ["<", ">", "[", "]"];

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
  readonly #pattern: RegExp;
  readonly #markerWords: Set<string | undefined>;

  constructor(markers: string[]) {
    const unbracketed = markers.filter((marker) => !BRACKETS.includes(marker.charAt(0)));
    const escaped = [ESCAPE, ...BRACKETS, ...unbracketed];
    this.#originals = ["", ...new Set(escaped.map((text) => text.charAt(0)))];
    this.#pattern = new RegExp(`(?=${anyOf(escaped)})[^]`, "g");
    this.#markerWords = new Set(markers.map((marker) => wordIn(marker.slice(1, -1))));
    this.#markerWords.delete(undefined);
  }

  /** Copies a JSON value, with every string and key escaped. */
  cover(value: unknown, mayBecomeTag = false): unknown {
    if (typeof value === "string") {
      const isMarkerWord = mayBecomeTag && this.#markerWords.has(wordIn(value));
      return (isMarkerWord ? this.#escape("") : "") + value.replace(this.#pattern, this.#escape);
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
    return text.replace(
      ESCAPED,
      (pair) => this.#originals[pair.charCodeAt(1) - FIRST_STAND_IN] ?? pair,
    );
  }

  readonly #escape = (original: string): string =>
    ESCAPE + String.fromCharCode(FIRST_STAND_IN + this.#originals.indexOf(original));
}

/** The `im_end` of `|im_end|`, or the `think` of `/think`. */
function wordIn(text: string): string | undefined {
  return /^[\s/|｜]*([^\s/|｜]+)[\s/|｜]*$/.exec(text)?.[1];
}
