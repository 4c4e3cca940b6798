export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Parses JSON. Returns undefined, which no JSON text can represent, if the text is invalid. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Parses a JSON object. Returns undefined if the text is invalid or holds any other value. */
export function parseJsonObject(text: string): JsonObject | undefined {
  const value = parseJson(text);
  return isJsonObject(value) ? value : undefined;
}

const BACKSLASH = 0x5c;

/** The index of the quote that closes a string whose content begins at `from`, or the text's length. */
export function endOfJsonString(text: string, from: number): number {
  let quote = text.indexOf('"', from);
  while (quote !== -1 && isEscaped(text, from, quote)) quote = text.indexOf('"', quote + 1);
  return quote === -1 ? text.length : quote;
}

/** Whether an odd number of backslashes stands before `at`. None before `from` counts. */
function isEscaped(text: string, from: number, at: number): boolean {
  let first = at;
  while (first > from && text.charCodeAt(first - 1) === BACKSLASH) first--;
  return (at - first) % 2 === 1;
}

/** V8 keeps a field such as `"34"` in an array of up to that length, which takes this many values' room. */
const VALUES_PER_INDEX = 10;

/** A name that begins so may be a number, since a digit can be written as an escape. */
function mayBeIndex(firstCode: number): boolean {
  return (firstCode >= 0x30 && firstCode <= 0x39) || firstCode === BACKSLASH;
}

/** Tracks the nesting of JSON text that arrives in pieces, without parsing or keeping it. */
export class JsonNesting {
  deepest = 0;
  /**
   * An estimate of the number of values so far: one for each opening bracket and each comma, and more
   * for each field whose name may be a number.
   */
  values = 0;
  /** The code of the first character of the latest string, or -1 before that has arrived. */
  #firstCode = 0;
  #depth = 0;
  #inString = false;
  #escaped = false;

  /** Whether a bracket has opened and every bracket has closed again. */
  get closed(): boolean {
    return this.deepest > 0 && this.#depth === 0;
  }

  get isInString(): boolean {
    return this.#inString;
  }

  feed(text: string): this {
    this.#follow(text, false);
    return this;
  }

  /** Like `feed`, but stops after the value's closing bracket. Returns the length consumed. */
  take(text: string): number {
    return this.#follow(text, true);
  }

  #follow(text: string, stopsAtClose: boolean): number {
    for (let at = 0; at < text.length; at++) {
      if (this.#escaped) {
        this.#escaped = false;
      } else if (this.#inString) {
        at = this.#skipString(text, at);
      } else {
        this.#step(text[at]);
        if (stopsAtClose && this.closed) return at + 1;
      }
    }
    return text.length;
  }

  #skipString(text: string, from: number): number {
    if (this.#firstCode === -1) this.#firstCode = text.charCodeAt(from);
    const end = endOfJsonString(text, from);
    if (end < text.length) this.#inString = false;
    else this.#escaped = isEscaped(text, from, end);
    return end;
  }

  #step(character: string | undefined): void {
    if (character === '"') {
      this.#inString = true;
      this.#firstCode = -1;
    } else if (character === ":") {
      if (mayBeIndex(this.#firstCode)) this.values += VALUES_PER_INDEX;
    } else if (character === "{" || character === "[") {
      this.deepest = Math.max(this.deepest, ++this.#depth);
      this.values++;
    } else if (character === ",") {
      this.values++;
    } else if (character === "}" || character === "]") {
      this.#depth--;
    }
  }
}
