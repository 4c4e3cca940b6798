/** A control token. Only a format can put one in a prompt: text that spells one stays text. */
export interface Marker {
  id: number;
  text: string;
}

export type Piece = string | Marker;

/** What each token id stands for, packed so that it passes between threads at once. */
export interface Vocabulary {
  bytes: Uint8Array;
  /** Where each token begins in `bytes`, and then where the last one ends. */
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

export function spell(pieces: Piece[]): string {
  return pieces.map((piece) => (typeof piece === "string" ? piece : piece.text)).join("");
}
