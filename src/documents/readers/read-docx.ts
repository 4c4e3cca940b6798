import mammoth from "mammoth";
import { DocumentError } from "../document-error.ts";
import { htmlToText } from "./read-html.ts";

/** Reads a Word document by way of HTML, because mammoth's raw text has no footnotes and no rows. */
export async function readDocx(buffer: Buffer): Promise<string> {
  let hasImages = false;
  const convertImage = mammoth.images.imgElement(async () => {
    hasImages = true;
    return { src: "" };
  });

  const { value: html } = await mammoth
    .convertToHtml({ buffer }, { convertImage, includeEmbeddedStyleMap: false })
    .catch(() => {
      throw new DocumentError("damaged", "The file is damaged, or is not a Word document.");
    });

  const text = htmlToText(html);
  if (hasImages && !/\S/.test(text)) {
    const message = "The document has only pictures, as a scan does. Run OCR on it first.";
    throw new DocumentError("scanned", message);
  }
  return text;
}
