import { fileURLToPath } from "node:url";
import { getDocumentProxy, getResolvedPDFJS } from "unpdf";
import { PACKAGE_ROOT } from "../../base/package-root.ts";
import { DocumentError } from "../document-error.ts";

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;

const OPTIONS = {
  cMapUrl: `${fileURLToPath(new URL("dist/cmaps", PACKAGE_ROOT))}/`,
  cMapPacked: true,
  // By default, PDF.js leaves out what it cannot parse.
  stopAtErrors: true,
  verbosity: 0,
};

/** A scanner may stamp each page with this much text, such as its own name and the page's number. */
const MAX_STAMP_LENGTH = 40;
/** What PDF.js gives for a glyph whose font does not say which character it is. */
const UNMAPPED = /[^\P{Cc}\s]|[\p{Co}\ufffd]/gu;
const MAX_UNMAPPED_SHARE = 0.1;

/** Reads a PDF in the order in which its text is drawn. It stops soon after `maxCharacters`. */
export async function readPdf(bytes: Buffer, maxCharacters: number): Promise<string> {
  let pdf: Pdf | undefined;
  try {
    pdf = await getDocumentProxy(new Uint8Array(bytes), OPTIONS);
    const pages = await readPages(pdf, maxCharacters);
    await refuseScan(pdf, pages);
    refuseUnmapped(pages.join(""));
    if (pages.every((page) => page === "")) return "";
    return pages.map((page, index) => page || `[Page ${index + 1} has no text.]`).join("\n\n");
  } catch (error) {
    if (error instanceof DocumentError) throw error;
    throw Object(error).name === "PasswordException"
      ? new DocumentError("encrypted", "The PDF is encrypted. Save it without a password.")
      : new DocumentError("damaged", "The PDF is damaged. Save or download it again.");
  } finally {
    await pdf?.destroy();
  }
}

async function readPages(pdf: Pdf, maxCharacters: number): Promise<string[]> {
  const pages: string[] = [];
  let length = 0;

  while (pages.length < pdf.numPages && length <= maxCharacters) {
    const page = await pdf.getPage(pages.length + 1);
    const { items } = await page.getTextContent();
    const runs = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : ""));
    const text = runs.join("").trim();
    page.cleanup();
    pages.push(text);
    length += text.length;
  }
  return pages;
}

async function refuseScan(pdf: Pdf, pages: string[]): Promise<void> {
  if (pages.some((page) => page.length > MAX_STAMP_LENGTH)) return;
  const { OPS } = await getResolvedPDFJS();
  const paintsImage = [
    OPS.paintImageXObject,
    OPS.paintImageMaskXObject,
    OPS.paintInlineImageXObject,
  ];

  const { fnArray } = await (await pdf.getPage(1)).getOperatorList();
  if (fnArray.some((operation) => paintsImage.includes(operation))) {
    const message = "The PDF has pictures and no text, as a scan does. Run OCR on it first.";
    throw new DocumentError("scanned", message);
  }
}

function refuseUnmapped(text: string): void {
  const unmapped = text.length - text.replace(UNMAPPED, "").length;
  if (unmapped > text.length * MAX_UNMAPPED_SHARE) {
    const message = "The PDF's fonts do not say which characters they show. Run OCR on it first.";
    throw new DocumentError("unmapped_fonts", message);
  }
}
