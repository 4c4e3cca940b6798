import { TextDecoder } from "node:util";

const BOM = "\ufeff";
const UTF16_BOM_BYTES = 2;

/** Thrown for bytes that are not text in an encoding that Callsign reads. */
export class EncodingError extends Error {
  constructor(name = "the text") {
    super(`${name} is neither UTF-8 nor UTF-16 with a byte order mark. Save it as UTF-8.`);
  }
}

interface DecodeOptions {
  /** What an error calls the text, such as the name of its file. */
  name?: string;
  /** The bytes may be truncated, so an incomplete last character is dropped instead of refused. */
  mayBeCut?: boolean;
}

/**
 * Decodes UTF-8, or UTF-16 that begins with a byte order mark, as PowerShell and Notepad save it.
 * The mark is dropped. Invalid bytes throw an `EncodingError`, and never become U+FFFD.
 */
export function decodeText(bytes: Uint8Array, { name, mayBeCut }: DecodeOptions = {}): string {
  const text = decode(decoderFor(bytes), bytes, { name, mayBeCut });
  // ASCII that was saved as UTF-16 without a mark is valid UTF-8, but every other byte is NUL.
  if (text.slice(0, 2).includes("\0")) throw new EncodingError(name);
  return text;
}

/** Decodes a stream as `decodeText` would, dropping an incomplete last character. */
export async function* decodeStream(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  let bytes: Buffer = Buffer.alloc(0);

  for await (const chunk of chunks) {
    bytes = decoder ? chunk : Buffer.concat([bytes, chunk]);
    if (!decoder && bytes.length < UTF16_BOM_BYTES) continue;
    decoder ??= decoderFor(bytes);
    yield decode(decoder, bytes, { mayBeCut: true });
  }
}

/** `TextDecoder` never switches encoding by itself, so this asks which one reads a mark first. */
function decoderFor(bytes: Uint8Array): TextDecoder {
  const start = bytes.subarray(0, UTF16_BOM_BYTES);
  const marked = ["utf-16le", "utf-16be"].find(
    (encoding) => new TextDecoder(encoding, { ignoreBOM: true }).decode(start) === BOM,
  );
  return new TextDecoder(marked ?? "utf-8", { fatal: true });
}

function decode(decoder: TextDecoder, bytes: Uint8Array, options: DecodeOptions): string {
  try {
    return decoder.decode(bytes, { stream: options.mayBeCut });
  } catch {
    throw new EncodingError(options.name);
  }
}
