import { parseJson } from "../../../base/json.ts";
import type { CallSink } from "./call-reader.ts";

/** The words that may stand outside a string. Models also write Python's. */
const WORDS = ["true", "false", "null", "True", "False", "None"];
const LONGEST_WORD = 5;

const DELIMITER = /[\s"'{}[\],:]/;
const BARE_KEY = /^[\w$]+$/;
const NUMBER = /^[\d-][\d.eE+-]*$/;

/**
 * Finds the end of one JSON value that arrives in pieces. It accepts nearly right JSON, such as a
 * trailing comma, a raw line break in a string, single quotes or a key without quotes. It reports
 * any other word, which is how prose shows, and a key that the outermost object has twice.
 */
export class JsonValue {
  isDone = false;
  readonly #sink: CallSink;
  readonly #keys = new Set<string>();
  #depth = 0;
  #isEscaped = false;
  /** The quote that opened the string in progress. */
  #quote: string | undefined;
  /** The last delimiter other than whitespace. */
  #delimiter = "";
  #word = "";
  /** Whether the last word is no value, and so must be a key. */
  #needsColon = false;
  /** The last string or word directly inside the outermost brackets. It is a key before a colon. */
  #string = "";

  constructor(sink: CallSink) {
    this.#sink = sink;
  }

  get isInString(): boolean {
    return this.#quote !== undefined;
  }

  /** Consumes text up to the end of the value, and returns the length consumed. */
  take(text: string): number {
    let at = 0;
    while (at < text.length && !this.isDone) {
      const character = text.charAt(at);
      if (this.isInString) at = this.#skipString(text, at);
      else if (!DELIMITER.test(character)) this.#readWord(text.charAt(at++));
      else if (this.#depth === 0 && this.#word !== "") this.isDone = true;
      else this.#readDelimiter(text.charAt(at++));
    }
    return at;
  }

  /** Returns the index after the string's closing quote, or the text's length if it has none. */
  #skipString(text: string, from: number): number {
    let at = from;
    while (at < text.length && this.isInString) {
      const character = text[at++];
      if (character === this.#quote && !this.#isEscaped) this.#quote = undefined;
      this.#isEscaped = !this.#isEscaped && character === "\\";
    }
    if (this.#depth === 1) this.#string += text.slice(from, at);
    this.isDone = !this.isInString && this.#depth === 0;
    return at;
  }

  #readWord(character: string): void {
    const isFirst = this.#word === "";
    if (isFirst && this.#needsColon) this.#sink.tolerate("broken_json");
    if (this.#depth === 1) this.#string = isFirst ? character : this.#string + character;

    const word = this.#word.slice(0, LONGEST_WORD) + character;
    this.#word = word;
    if (NUMBER.test(word) || WORDS.some((each) => each.startsWith(word))) return;
    this.#needsColon = true;
    if (!this.#isAfter("{,") || !BARE_KEY.test(word)) this.#sink.tolerate("broken_json");
  }

  #readDelimiter(character: string): void {
    const opensString =
      character === '"' ||
      (character === "'" && this.#word === "" && (this.#depth === 0 || this.#isAfter("{[,:")));
    this.#word = "";
    if (character.trim() === "") return;
    if (this.#needsColon && character !== ":") this.#sink.tolerate("broken_json");
    this.#needsColon = false;
    this.#delimiter = character;

    if (opensString) {
      this.#quote = character;
      this.#string = character;
    } else if (character === "'") {
      this.#sink.tolerate("broken_json");
    } else if (character === "{" || character === "[") {
      this.#depth++;
    } else if (character === "}" || character === "]") {
      this.isDone = --this.#depth <= 0;
    } else if (character === ":" && this.#depth === 1) {
      const key = textOfString(this.#string) ?? this.#string;
      if (this.#keys.has(key)) this.#sink.tolerate("broken_json");
      this.#keys.add(key);
      this.#string = "";
    }
  }

  #isAfter(delimiters: string): boolean {
    return this.#depth > 0 && delimiters.includes(this.#delimiter);
  }
}

/** Returns the text of a name or a key in either kind of quotes, or undefined if it is not one. */
export function textOfString(written: string): string | undefined {
  const value = parseJson(written.replace(/^'(.*)'$/s, '"$1"'));
  return typeof value === "string" ? value : undefined;
}

/**
 * Escapes a piece of a JSON string. Unlike `JSON.stringify`, it leaves half of a surrogate pair as
 * it is, because the next piece may hold the other half.
 */
export function escapeString(text: string): string {
  return text.replace(/["\\\p{Cc}]/gu, (character) => JSON.stringify(character).slice(1, -1));
}
