import { parseJson } from "../../../base/json.ts";
import type { CallSink } from "./call-reader.ts";

/** The words that may stand outside a string. Models also write Python's. */
const WORDS = ["true", "false", "null", "True", "False", "None"];
const LONGEST_WORD = 5;

const DELIMITER = /[\s"{}[\],:]/;
const NUMBER = /^[\d-][\d.eE+-]*$/;

/**
 * Finds the end of one JSON value that arrives in pieces. It accepts nearly right JSON, such as a
 * trailing comma or a raw line break in a string. It reports a word that no JSON has, which is how
 * prose shows, and a key that the outermost object has twice.
 */
export class JsonValue {
  isDone = false;
  isInString = false;
  readonly #sink: CallSink;
  readonly #keys = new Set<unknown>();
  #depth = 0;
  #isEscaped = false;
  #word = "";
  /** The last string directly inside the outermost brackets. It is a key if a colon follows. */
  #string = "";

  constructor(sink: CallSink) {
    this.#sink = sink;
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
      this.isInString = this.#isEscaped || character !== '"';
      this.#isEscaped = !this.#isEscaped && character === "\\";
    }
    if (this.#depth === 1) this.#string += text.slice(from, at);
    this.isDone = !this.isInString && this.#depth === 0;
    return at;
  }

  #readWord(character: string): void {
    const word = this.#word.slice(0, LONGEST_WORD) + character;
    this.#word = word;
    const isKnown = NUMBER.test(word) || WORDS.some((each) => each.startsWith(word));
    if (!isKnown) this.#sink.tolerate("malformed");
  }

  #readDelimiter(character: string): void {
    this.#word = "";
    if (character === '"') {
      this.isInString = true;
      this.#string = character;
    } else if (character === "{" || character === "[") {
      this.#depth++;
    } else if (character === "}" || character === "]") {
      this.isDone = --this.#depth <= 0;
    } else if (character === ":" && this.#depth === 1) {
      const key = parseJson(this.#string);
      if (this.#keys.has(key)) this.#sink.tolerate("malformed");
      this.#keys.add(key);
      this.#string = "";
    }
  }
}

/**
 * Escapes a piece of a JSON string. Unlike `JSON.stringify`, it leaves half of a surrogate pair as
 * it is, because the next piece may hold the other half.
 */
export function escapeString(text: string): string {
  return text.replace(/["\\\p{Cc}]/gu, (character) => JSON.stringify(character).slice(1, -1));
}
