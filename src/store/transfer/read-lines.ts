import { TextDecoder } from "node:util";

export interface Line {
  number: number;
  text: string;
}

/** Windows PowerShell saves redirected output as UTF-16, with one of these marks. */
const MARKED_ENCODINGS: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };
const MARK_BYTES = 2;

export function lineError(number: number, fault: string): Error {
  return new Error(`line ${number}: ${fault}`);
}

/** The lines that are not blank. Only \n ends one: inside JSON, U+2028 and its like are data. */
export async function* readLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Line> {
  let number = 1;
  let text = "";

  const refuse = () =>
    lineError(number, "this line or a later one is not UTF-8 or UTF-16. Is the file compressed?");

  for await (const piece of decode(chunks, refuse)) {
    const [first, ...others] = piece.split("\n");
    text += first;
    for (const next of others) {
      if (text.trim()) yield { number, text };
      number++;
      text = next;
    }
  }
  if (text.trim()) yield { number, text };
}

async function* decode(chunks: AsyncIterable<Buffer>, refuse: () => Error) {
  let decoder: TextDecoder | undefined;
  let pending: Buffer = Buffer.alloc(0);

  for await (const chunk of chunks) {
    pending = decoder ? chunk : Buffer.concat([pending, chunk]);
    if (!decoder && pending.length < MARK_BYTES) continue;

    const encoding = MARKED_ENCODINGS[pending.toString("hex", 0, MARK_BYTES)] ?? "utf-8";
    decoder ??= new TextDecoder(encoding, { fatal: true });
    let piece: string;
    try {
      piece = decoder.decode(pending, { stream: true });
    } catch {
      throw refuse();
    }
    yield piece;
  }
}
