export const PDF_TYPE = "application/pdf";
const DOCX_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";

/** This runs on the main thread, so the library gets no more of an archive to unpack than this. */
const HEAD_BYTES = 4096;

/** The media type of a file, from its first bytes. Anything that is not recognised is taken as text. */
export async function mediaTypeOf(bytes: Buffer, filename: string): Promise<string> {
  const head = bytes.subarray(0, HEAD_BYTES);
  if (isPdf(head, filename)) return PDF_TYPE;
  // Some signatures are two or three letters, with which a text may begin too.
  if (!head.includes(0)) return "text/plain";

  const { fileTypeFromBuffer } = await import("file-type");
  const type = (await fileTypeFromBuffer(head).catch(() => undefined))?.mime ?? "text/plain";
  return type === "application/zip" && /\.docx$/i.test(filename) ? DOCX_TYPE : type;
}

/** Viewers accept a PDF that has something before its signature, but a text may mention that too. */
export function isPdf(bytes: Buffer, filename: string): boolean {
  const position = bytes.subarray(0, 1024).indexOf("%PDF-");
  return position === 0 || (position > 0 && /\.pdf$/i.test(filename));
}
