/** A parser that suspends whenever it has used up the text, and returns a `Result` at its end. */
export type Parsing<Result = void> = Generator<void, Result>;

/** What `peek` returns for a notation's quote tag. No single character equals it. */
export const QUOTE_TAG = "quote tag";

/** Gives a parser that is written as a generator the pieces of a streamed text. */
export class LiteralInput {
  isInString = false;
  #text = "";
  #at = 0;
  #isQuote = false;

  /** The part of the current piece that has not been consumed. */
  get rest(): string {
    return this.#text.slice(this.#at);
  }

  /** Replaces the current piece, which must be used up. */
  push(text: string, isQuote: boolean): void {
    this.#text = text;
    this.#at = 0;
    this.#isQuote = isQuote;
  }

  *peek(): Parsing<string> {
    while (this.#at >= this.#text.length) yield;
    return this.#isQuote ? QUOTE_TAG : this.#text.charAt(this.#at);
  }

  *next(): Parsing<string> {
    const character = yield* this.peek();
    this.#at += this.#isQuote ? this.#text.length : 1;
    return character;
  }

  /** Skips whitespace, and then consumes `expected` if that comes next. */
  *accept(expected: string): Parsing<boolean> {
    const isThere = (yield* this.peekVisible()) === expected;
    if (isThere) yield* this.next();
    return isThere;
  }

  /** Skips whitespace, and returns the character after it. */
  *peekVisible(): Parsing<string> {
    for (; ; this.#at++) {
      const character = yield* this.peek();
      if (character.trim() !== "") return character;
    }
  }

  /** Consumes the characters that the sticky pattern `run` repeats, and passes them on in pieces. */
  *stream(run: RegExp, emit: (text: string) => void, maxLength = Infinity): Parsing {
    for (let left = maxLength; left > 0 && (yield* this.peek()) !== QUOTE_TAG; ) {
      run.lastIndex = this.#at;
      const piece = run.exec(this.#text)?.[0].slice(0, left) ?? "";
      if (piece === "") return;
      this.#at += piece.length;
      left -= piece.length;
      emit(piece);
    }
  }

  /** Like `stream`, but returns the characters. */
  *take(run: RegExp, maxLength: number): Parsing<string> {
    let text = "";
    yield* this.stream(
      run,
      (piece) => {
        text += piece;
      },
      maxLength,
    );
    return text;
  }
}
