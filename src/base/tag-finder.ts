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

interface CompiledTags {
  tags: string[];
  pattern: RegExp;
  longest: number;
  firstCharacters: Set<string | undefined>;
}

/** Finders are opened often for the same list of tags, so each list is compiled only once. */
const COMPILED = new WeakMap<string[], CompiledTags>();

function compile(given: string[]): CompiledTags {
  // A tag that contains another before its last character can never be complete first.
  const tags = given.filter((tag) => !given.some((other) => tag.slice(0, -1).includes(other)));
  const compiled = {
    tags,
    pattern: new RegExp(`(${anyOf(tags)})`),
    longest: Math.max(0, ...tags.map((tag) => tag.length)),
    firstCharacters: new Set(tags.map((tag) => tag[0])),
  };
  COMPILED.set(given, compiled);
  return compiled;
}

/**
 * Finds given strings in streamed text, and holds back only text that may be the start of one. Of
 * two overlapping strings it reports the one that is complete first, however the text is chunked.
 */
export class TagFinder {
  readonly #compiled: CompiledTags;
  readonly #listener: TagListener;
  #held = "";

  constructor(tags: string[], listener: TagListener) {
    this.#compiled = COMPILED.get(tags) ?? compile(tags);
    this.#listener = listener;
  }

  /** Whether no text is held back. */
  get isEmpty(): boolean {
    return this.#held === "";
  }

  write(text: string): void {
    // Splitting on a capture group puts the tags at the odd indexes.
    const pieces = (this.#held + text).split(this.#compiled.pattern);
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
    const { tags, longest, firstCharacters } = this.#compiled;
    for (let at = Math.max(0, text.length - longest + 1); at < text.length; at++) {
      if (!firstCharacters.has(text[at])) continue;
      const tail = text.slice(at);
      if (tags.some((tag) => tag.startsWith(tail))) return at;
    }
    return text.length;
  }
}
