import { decodeText, EncodingError } from "../../base/decode-text.ts";
import { DocumentError } from "../document-error.ts";
import { isPdf } from "../media-type.ts";

const HTML_NAME = /\.x?html?$/i;
const HTML_START = /^\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html)[\s>]/is;
/** The names of web pages' templates, which are source code even if they begin as HTML does. */
const TEMPLATE_NAME = /\.(php|jsp|erb|ejs|hbs|vue|svelte|jinja|j2|cshtml)$/i;
/** A log may have a stray NUL. Binary data that happens to be valid UTF-8 has many. */
const MAX_NUL_SHARE = 0.1;
/** The name of a stream in an Office file that has a password. */
const ENCRYPTED_PACKAGE = Buffer.from("EncryptedPackage", "utf16le");

/** Reads a file of any supported format. Each format's library is loaded when it is first needed. */
export async function readDocument(bytes: Buffer, filename: string, maxCharacters: number) {
  const text = await readByFormat(bytes, filename, maxCharacters).catch((error: unknown) => {
    // The libraries walk markup by recursion, and build its text as one string.
    if (!(error instanceof RangeError)) throw error;
    throw new DocumentError("too_large", "The file is too long, or nested too deeply. Split it.");
  });
  if (text.length > maxCharacters) {
    const limit = maxCharacters.toLocaleString("en");
    throw new DocumentError("too_large", `The file has more than ${limit} characters. Split it.`);
  }

  // PostgreSQL stores no NUL.
  const clean = text.replace(/\r\n?/g, "\n").replaceAll("\0", "").toWellFormed();
  if (!/\S/.test(clean)) throw new DocumentError("empty", "The file has no text.");
  return clean;
}

async function readByFormat(bytes: Buffer, filename: string, maxCharacters: number) {
  const start = bytes.toString("latin1", 0, 1024);
  if (isPdf(bytes, filename)) {
    const { readPdf } = await import("./read-pdf.ts");
    return readPdf(bytes, maxCharacters);
  }
  if (start.startsWith("{\\rtf")) throw unsupportedFormat("rtf");
  if (/\.mht(ml)?$/i.test(filename)) throw unsupportedFormat("mhtml");

  try {
    const isHtml =
      HTML_NAME.test(filename) ||
      (HTML_START.test(asAscii(start)) && !TEMPLATE_NAME.test(filename));
    const text = isHtml ? (await import("./read-html.ts")).readHtml(bytes) : decodeText(bytes);
    if (text.replaceAll("\0", "").length >= text.length * (1 - MAX_NUL_SHARE)) return text;
  } catch (error) {
    if (!(error instanceof EncodingError)) throw error;
  }
  return readBinary(bytes, filename);
}

/** Drops the byte order mark and the zeros of UTF-16, so that markup is recognised in any encoding. */
function asAscii(start: string): string {
  return start.replace(/[^\t-~]/g, "");
}

async function readBinary(bytes: Buffer, filename: string): Promise<string> {
  const { fileTypeFromBuffer } = await import("file-type");
  const format = (await fileTypeFromBuffer(bytes).catch(() => undefined))?.ext;
  const isNamedDocx = /\.docx$/i.test(filename);

  if (
    format === "docx" ||
    format === "docm" ||
    format === "dotx" ||
    (format === "zip" && isNamedDocx)
  ) {
    const { readDocx } = await import("./read-docx.ts");
    return readDocx(bytes);
  }
  if (format === "cfb") {
    throw bytes.includes(ENCRYPTED_PACKAGE)
      ? new DocumentError("encrypted", "The file is encrypted. Save it without a password.")
      : unsupportedFormat("doc, xls or ppt");
  }
  if (format) throw unsupportedFormat(format);
  if (isNamedDocx || /\.pdf$/i.test(filename)) {
    throw new DocumentError("damaged", "The file is damaged: it does not begin as its name says.");
  }
  throw new DocumentError("unknown_encoding", new EncodingError("The file").message);
}

function unsupportedFormat(format: string): DocumentError {
  const message = `The file's format (${format}) is not supported. Save it as PDF, DOCX, HTML, CSV or plain text.`;
  return new DocumentError("unsupported_format", message);
}
