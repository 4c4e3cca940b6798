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

  /** Goes to the next quote, or to the end of the text, and returns that place. */
  #skipString(text: string, from: number): number {
    const quote = text.indexOf('"', from);
    const end = quote === -1 ? text.length : quote;
    let backslashes = 0;
    while (end - backslashes > from && text[end - backslashes - 1] === "\\") backslashes++;

    const isEscaped = backslashes % 2 === 1;
    if (quote === -1) this.#escaped = isEscaped;
    else this.#inString = isEscaped;
    return end;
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
