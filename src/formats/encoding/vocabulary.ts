/**
 * A control token, such as `<|im_end|>`. Only a format can put one in a prompt: the same characters
 * in a client's text are encoded as ordinary text.
 */
export interface Marker {
  id: number;
  text: string;
}

/** A part of a prompt or of a constraint: plain text, or a marker. */
export type Piece = string | Marker;

/**
 * The bytes of every token, packed into one array so that they are cheap to pass between threads.
 */
export interface Vocabulary {
  bytes: Uint8Array;
  /** The offset of each token in `bytes`, followed by the offset of the last one's end. */
  offsets: Uint32Array;
  markers: Map<number, string>;
  /** The tokenizer puts a space before a text, so the model begins its reply with one. */
  prefixesSpace: boolean;
}

export function packTokens(tokens: Uint8Array[]): Pick<Vocabulary, "bytes" | "offsets"> {
  const offsets = new Uint32Array(tokens.length + 1);
  let end = 0;
  for (const [id, token] of tokens.entries()) {
    end += token.length;
    offsets[id + 1] = end;
  }
  return { bytes: Buffer.concat(tokens), offsets };
}

export function bytesOf({ bytes, offsets }: Vocabulary, id: number): Uint8Array | undefined {
  const [start, end] = [offsets[id], offsets[id + 1]];
  return start === undefined || end === undefined ? undefined : bytes.subarray(start, end);
}

export function textOfPieces(pieces: Piece[]): string {
  return pieces.map((piece) => (typeof piece === "string" ? piece : piece.text)).join("");
}
