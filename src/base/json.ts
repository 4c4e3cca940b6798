export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Returns undefined, which no JSON text stands for, when the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The object that `text` holds, or undefined when it holds anything else or is not JSON. */
export function parseJsonObject(text: string): JsonObject | undefined {
  const value = parseJson(text);
  return isJsonObject(value) ? value : undefined;
}

const BACKSLASH = 0x5c;

/** Follows the brackets of JSON text that arrives in pieces, without parsing or keeping it. */
export class JsonNesting {
  deepest = 0;
  /** About how many values its objects and arrays hold: one for each opening and each comma. */
  values = 0;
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

  /** Like `feed`, but stops after the bracket that closes the value. Returns how much it took. */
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

  /** Goes to the string's closing quote, or to the end of the text, and returns that place. */
  #skipString(text: string, from: number): number {
    for (let start = from; ; ) {
      const quote = text.indexOf('"', start);
      const end = quote === -1 ? text.length : quote;
      let first = end;
      while (first > start && text.charCodeAt(first - 1) === BACKSLASH) first--;

      const isEscaped = (end - first) % 2 === 1;
      if (quote === -1) this.#escaped = isEscaped;
      else this.#inString = isEscaped;
      if (quote === -1 || !isEscaped) return end;
      start = quote + 1;
    }
  }

  #step(character: string | undefined): void {
    if (character === '"') {
      this.#inString = true;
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
