import JSZip from "jszip";
import mammoth from "mammoth";
import { DocumentError } from "../document-error.ts";
import { htmlToText } from "./read-html.ts";

const TEXT_PART = /^word\/(document\d*|footnotes|endnotes)\.xml$/;
const FIELD_TAG = /<\/?w:fldSimple(\s("[^"]*"|'[^']*'|[^>"'])*)?>/g;
/** An equation's characters alone would mislead: a half would read as 12. */
const EQUATION = /<(m:oMath(?:Para)?)[\s>].*?<\/\1>/gs;
const EQUATION_NOTICE = "<w:r><w:t>[An equation is left out.]</w:t></w:r>";

/** Reads a Word document by way of HTML, because mammoth's raw text has no footnotes and no rows. */
export async function readDocx(bytes: Buffer): Promise<string> {
  let hasImages = false;
  const convertImage = mammoth.images.imgElement(async () => {
    hasImages = true;
    return { src: "" };
  });

  let html: string;
  try {
    const options = { convertImage, includeEmbeddedStyleMap: false };
    html = (await mammoth.convertToHtml({ buffer: await withPlainRuns(bytes) }, options)).value;
  } catch {
    throw new DocumentError("damaged", "The file is damaged, or is not a Word document.");
  }

  const text = htmlToText(html);
  if (hasImages && !/\S/.test(text)) {
    const message = "The document has only pictures, as a scan does. Run OCR on it first.";
    throw new DocumentError("scanned", message);
  }
  return text;
}

/**
 * Rewrites what mammoth would drop without a trace: equations, and simple fields, which hold such
 * things as cross-references, dates and the values of a mail merge.
 */
async function withPlainRuns(bytes: Buffer): Promise<Buffer> {
  // mammoth checks no checksum, and so would read a damaged file as other words.
  const archive = await JSZip.loadAsync(bytes, { checkCRC32: true });
  for (const part of archive.file(TEXT_PART)) {
    const xml = await part.async("string");
    archive.file(part.name, xml.replace(FIELD_TAG, "").replace(EQUATION, EQUATION_NOTICE));
  }
  // With the compression that they have, the other parts are copied as they are.
  const compressionOptions = { level: 1 };
  return archive.generateAsync({ type: "nodebuffer", compression: "DEFLATE", compressionOptions });
}
