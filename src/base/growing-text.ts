const PIECES_PER_JOIN = 64;

/**
 * A text that grows by many small pieces. `+=` would keep two objects alive for each piece, and
 * marking those of hundreds of streams stalls the thread in every major garbage collection.
 */
export class GrowingText {
  #joined = "";
  #pieces: string[] = [];

  append(piece: string): void {
    if (this.#pieces.push(piece) === PIECES_PER_JOIN) this.#join();
  }

  toString(): string {
    this.#join();
    return this.#joined;
  }

  #join(): void {
    this.#joined += this.#pieces.join("");
    this.#pieces = [];
  }
}
