/**
 * PowerShell and Notepad save UTF-16, or UTF-8 with a byte order mark. With `mayBeCut`, a last
 * character that lacks some of its bytes is dropped.
 */
export function decodeText(bytes: Buffer, { mayBeCut = false } = {}): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes, { stream: mayBeCut });
  } catch {
    throw new Error("the text is neither UTF-8 nor UTF-16. Save it as UTF-8.");
  }
}

/** YAML's own rule: a byte order mark, or else the zero half of an ASCII first character. */
function encodingOf(bytes: Buffer): string {
  const start = bytes.toString("hex", 0, 2);
  if (/^(fffe|..00)$/.test(start)) return "utf-16le";
  return /^(feff|00..)$/.test(start) ? "utf-16be" : "utf-8";
}
