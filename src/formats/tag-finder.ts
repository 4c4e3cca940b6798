interface TagListener {
  text(text: string): void;
  tag(tag: string): void;
}

/** A pattern that matches any of the texts, and the longest where several would do. */
export function anyOf(texts: string[]): string {
  const longestFirst = texts.toSorted((one, other) => other.length - one.length);
  return (
    longestFirst.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|") || "(?!)"
  );
}

/**
 * Finds given strings in text that arrives in pieces. It holds back only what may begin one. Of two
 * that overlap it finds the first to be complete, wherever the pieces are cut.
 */
export class TagFinder {
  readonly #tags: string[];
  readonly #pattern: RegExp;
  readonly #longest: number;
  readonly #listener: TagListener;
  #held = "";

  constructor(tags: string[], listener: TagListener) {
    // One that has another before its own end can never be the first.
    this.#tags = tags.filter((tag) => !tags.some((other) => tag.slice(0, -1).includes(other)));
    this.#pattern = new RegExp(`(${anyOf(this.#tags)})`);
    this.#longest = Math.max(0, ...this.#tags.map((tag) => tag.length));
    this.#listener = listener;
  }

  write(text: string): void {
    // Splitting at a captured pattern puts the tags at the odd places.
    const pieces = (this.#held + text).split(this.#pattern);
    const rest = pieces.pop() ?? "";
    const safe = this.#safeLength(rest);
    this.#held = rest.slice(safe);

    for (const [place, piece] of [...pieces, rest.slice(0, safe)].entries()) {
      if (place % 2 === 1) this.#listener.tag(piece);
      else if (piece !== "") this.#listener.text(piece);
    }
  }

  /** The text has ended or is interrupted, so what was held is no tag. */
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
