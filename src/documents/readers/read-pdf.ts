import { fileURLToPath } from "node:url";
import { getDocumentProxy, getResolvedPDFJS } from "unpdf";
import { PACKAGE_ROOT } from "../../base/package-root.ts";
import { DocumentError } from "../document-error.ts";

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;
type Page = Awaited<ReturnType<Pdf["getPage"]>>;

const OPTIONS = {
  cMapUrl: `${fileURLToPath(new URL("dist/cmaps", PACKAGE_ROOT))}/`,
  cMapPacked: true,
  // By default, PDF.js leaves out what it cannot parse.
  stopAtErrors: true,
};

// PDF.js needs this method of Node 21 to list what a page draws.
Object(ArrayBuffer.prototype).transferToFixedLength ??= function (this: ArrayBuffer, end: number) {
  return this.slice(0, end);
};

/** PDF.js reads a stream that it cannot unpack as empty, and tells of that only by this warning. */
const BROKEN_STREAM = "Warning: Invalid stream";

/** A scanner may stamp each page with this much text, such as its own name and the page's number. */
const MAX_STAMP_LENGTH = 40;
/** A court's or a library's stamp is longer, and is the same on all pages but for its numbers. */
const MAX_REPEATED_STAMP_LENGTH = 300;
/** A scan may begin with a blank page or two. */
const PAGES_TO_LOOK_AT = 3;
/** What PDF.js gives for a glyph whose font does not say which character it is. */
const UNMAPPED = /[^\P{Cc}\s]|[\p{Co}\ufffd]/gu;
const MAX_UNMAPPED_SHARE = 0.1;

/** Reads a PDF in the order in which its text is drawn. It stops soon after `maxCharacters`. */
export async function readPdf(bytes: Buffer, maxCharacters: number): Promise<string> {
  let pdf: Pdf | undefined;
  let isBroken = false;
  // This thread reads one file at a time, and its console leads nowhere.
  console.warn = (warning) => {
    isBroken ||= String(warning).startsWith(BROKEN_STREAM);
  };
  try {
    pdf = await getDocumentProxy(new Uint8Array(bytes), OPTIONS);
    const pages = await readPages(pdf, maxCharacters);
    if (isBroken) throw new Error(BROKEN_STREAM);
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
    const text = [runs.join("").trim(), ...(await entriesOf(page))].join("\n").trim();
    page.cleanup();
    pages.push(text);
    length += text.length;
  }
  return pages;
}

/** What someone has typed on a page or filled into its form, which is not part of the page's own text. */
async function entriesOf(page: Page): Promise<Set<string>> {
  const entries = new Set<string>();
  for (const annotation of await page.getAnnotations()) {
    const { subtype, contentsObj, fieldType, fieldValue, alternativeText, fieldName } = annotation;
    if (annotation.hidden || annotation.password) continue;
    if (subtype === "FreeText" && contentsObj?.str) entries.add(contentsObj.str);

    const value = [fieldValue ?? []].flat().join(", ").trim();
    const isSet = value !== "" && !(fieldType === "Btn" && value === "Off");
    if (isSet) entries.add(`${alternativeText || fieldName}: ${value}`);
  }
  return entries;
}

async function refuseScan(pdf: Pdf, pages: string[]): Promise<void> {
  if (!hasOnlyStamps(pages)) return;
  // Beside a few words, a small picture is only a logo.
  const mayCover = pages.some(Boolean) ? 0.5 : 0;
  for (let number = 1; number <= Math.min(pages.length, PAGES_TO_LOOK_AT); number++) {
    if ((await shareOfPictures(await pdf.getPage(number))) > mayCover) {
      const message = "The PDF has pictures and no text, as a scan does. Run OCR on it first.";
      throw new DocumentError("scanned", message);
    }
  }
}

function hasOnlyStamps(pages: string[]): boolean {
  if (pages.every(({ length }) => length <= MAX_STAMP_LENGTH)) return true;
  if (pages.length === 1 || pages.some(({ length }) => length > MAX_REPEATED_STAMP_LENGTH))
    return false;
  return new Set(pages.map((page) => page.replace(/\d+/g, ""))).size === 1;
}

/** How much of a page its pictures cover. Each fills the unit square under the current transform. */
async function shareOfPictures(page: Page): Promise<number> {
  const { OPS } = await getResolvedPDFJS();
  const paints = [OPS.paintImageXObject, OPS.paintImageMaskXObject, OPS.paintInlineImageXObject];
  const { fnArray, argsArray } = await page.getOperatorList();
  const saved: number[] = [];
  let scale = 1;
  let area = 0;

  for (const [index, operation] of fnArray.entries()) {
    if (operation === OPS.save) saved.push(scale);
    else if (operation === OPS.restore) scale = saved.pop() ?? 1;
    else if (paints.includes(operation)) area += scale;
    else if (operation === OPS.transform) {
      const [a, b, c, d] = argsArray[index];
      scale *= Math.abs(a * d - b * c);
    }
  }
  const { width, height } = page.getViewport({ scale: 1 });
  return area / (width * height);
}

function refuseUnmapped(text: string): void {
  const unmapped = text.length - text.replace(UNMAPPED, "").length;
  if (unmapped > text.length * MAX_UNMAPPED_SHARE) {
    const message = "The PDF's fonts do not say which characters they show. Run OCR on it first.";
    throw new DocumentError("unmapped_fonts", message);
  }
}
