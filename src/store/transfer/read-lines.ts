import { decodeStream, EncodingError } from "../../base/decode-text.ts";

export interface NumberedLine {
  number: number;
  text: string;
}

export function lineError(number: number, message: string): Error {
  return new Error(`line ${number}: ${message}`);
}

/** Yields the lines that are not blank. Only \n ends a line, since U+2028 is data inside JSON. */
export async function* readLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<NumberedLine> {
  let number = 1;
  let text = "";

  try {
    for await (const piece of decodeStream(chunks)) {
      const [first, ...others] = piece.split("\n");
      text += first;
      for (const next of others) {
        if (text.trim()) yield { number, text };
        number++;
        text = next;
      }
    }
  } catch (error) {
    if (!(error instanceof EncodingError)) throw error;
    const message = "this line or a later one is not UTF-8 or UTF-16. Is the file compressed?";
    throw lineError(number, message);
  }
  if (text.trim()) yield { number, text };
}
