interface TagListener {
  text(text: string): void;
  tag(tag: string): void;
}

/** Returns a regular expression's source that matches any of the texts, preferring the longest. */
export function anyOf(texts: string[]): string {
  const longestFirst = texts.toSorted((one, other) => other.length - one.length);
  return (
    longestFirst.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|") || "(?!)"
  );
}

/**
 * Finds given strings in streamed text, and holds back only text that may be the start of one. Of
 * two overlapping strings it reports the one that is complete first, however the text is chunked.
 */
export class TagFinder {
  readonly #tags: string[];
  readonly #pattern: RegExp;
  readonly #longest: number;
  readonly #listener: TagListener;
  #held = "";

  constructor(tags: string[], listener: TagListener) {
    // A tag that contains another before its last character can never be complete first.
    this.#tags = tags.filter((tag) => !tags.some((other) => tag.slice(0, -1).includes(other)));
    this.#pattern = new RegExp(`(${anyOf(this.#tags)})`);
    this.#longest = Math.max(0, ...this.#tags.map((tag) => tag.length));
    this.#listener = listener;
  }

  write(text: string): void {
    // Splitting on a capture group puts the tags at the odd indexes.
    const pieces = (this.#held + text).split(this.#pattern);
    const rest = pieces.pop() ?? "";
    const safe = this.#safeLength(rest);
    this.#held = rest.slice(safe);

    for (const [index, piece] of [...pieces, rest.slice(0, safe)].entries()) {
      if (index % 2 === 1) this.#listener.tag(piece);
      else if (piece !== "") this.#listener.text(piece);
    }
  }

  /** Releases the held text as plain text. Call it when the stream ends or is interrupted. */
  flush(): void {
    const held = this.#held;
    this.#held = "";
    if (held !== "") this.#listener.text(held);
  }

  #safeLength(text: string): number {
    for (let at = Math.max(0, text.length - this.#longest + 1); at < text.length; at++) {
      const tail = text.slice(at);
      if (this.#tags.some((tag) => tag.startsWith(tail))) return at;
    }
    return text.length;
  }
}
