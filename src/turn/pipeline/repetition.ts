/** A loop is one passage at least this many times in a row, over at least this many characters. */
const MIN_REPEATS = 8;
const MIN_LENGTH = 4000;
/** The longest passage whose repetition is noticed. */
const MAX_PERIOD = 4000;
/** The text is examined each time it has grown by this many characters. */
const CHECK_INTERVAL = 1000;

/** Notices when streamed text ends in one passage that is repeated exactly, over and over. */
export class RepetitionDetector {
  #tail = "";
  #uncheckedLength = 0;

  /** Takes the next piece, and says whether the text has been found to loop. */
  feed(text: string): boolean {
    this.#tail += text;
    this.#uncheckedLength += text.length;
    if (this.#uncheckedLength < CHECK_INTERVAL) return false;

    this.#uncheckedLength = 0;
    this.#tail = this.#tail.slice(-MIN_REPEATS * MAX_PERIOD);
    return endsInLoop(this.#tail);
  }
}

/**
 * Runs the prefix function of Knuth, Morris and Pratt from the end of the text, which gives the
 * shortest period of every suffix in linear time.
 */
function endsInLoop(text: string): boolean {
  const fromEnd = (index: number) => text.charCodeAt(text.length - 1 - index);
  const borders = new Uint16Array(text.length);

  for (let index = 1, border = 0; index < text.length; index++) {
    while (border > 0 && fromEnd(index) !== fromEnd(border)) border = borders[border - 1] ?? 0;
    if (fromEnd(index) === fromEnd(border)) border++;
    borders[index] = border;

    const length = index + 1;
    const period = length - border;
    if (period > MAX_PERIOD) return false;
    if (length >= MIN_LENGTH && length >= MIN_REPEATS * period) return true;
  }
  return false;
}
