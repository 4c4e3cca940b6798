import { decodeBuffer, getEncoding } from "encoding-sniffer";
import { compile, type FormatCallback } from "html-to-text";
import { decodeText } from "../../base/decode-text.ts";

/** Browsers have the same limit. */
const MAX_COLSPAN = 1000;

/** Begins a table's cell with a bar, so that a row is one line and an empty cell keeps its place. */
const cell: FormatCallback = (element, walk, builder) => {
  const columns = Math.min(Number(element.attribs?.colspan) || 1, MAX_COLSPAN);
  builder.addInline(" | ");
  walk(element.children, builder);
  for (let column = 1; column < columns; column++) builder.addInline(" | ");
};

/** Separates a button from its neighbours, and keeps a paragraph in a cell on the line of its row. */
const spaced: FormatCallback = (element, walk, builder) => {
  builder.addInline(" ");
  walk(element.children, builder);
  builder.addInline(" ");
};

/** Without a mark, a million written as a power of ten would read as 106. */
const raised: FormatCallback = (element, walk, builder) => {
  if (/^[-+−]?\d/.test(element.children[0]?.data ?? "")) builder.addInline("^");
  walk(element.children, builder);
};

const altText: FormatCallback = (element, _walk, builder) => {
  builder.addInline(element.attribs?.alt ?? "");
};

const ONE_LINE = { leadingLineBreaks: 1, trailingLineBreaks: 1 };
const HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"];
const LINES = "title tr dt dd li caption figcaption summary address option center legend";
const IN_CELL = ["td", "th"].flatMap((tag) => [`${tag} > p`, `${tag} > div`, `${tag} > div > p`]);

/** The text that a page shows, without the addresses of its links and images. */
export function htmlToText(html: string): string {
  // A soft hyphen is not shown, and would hide its word from a search.
  return convert(html).replaceAll("\u00ad", "");
}

const convert = compile({
  wordwrap: false,
  baseElements: { selectors: [] },
  // By default, a long page would be cut without an error.
  limits: { maxInputLength: undefined },
  formatters: { cell, spaced, raised, altText },
  selectors: [
    { selector: "a", format: "inline" },
    { selector: "img", format: "altText" },
    { selector: "sup", format: "raised" },
    { selector: "template", format: "skip" },
    ...LINES.split(" ").map((selector) => ({ selector, format: "block", options: ONE_LINE })),
    ...["td", "th"].map((selector) => ({ selector, format: "cell" })),
    ...[...IN_CELL, "button", "label"].map((selector) => ({ selector, format: "spaced" })),
    ...HEADINGS.map((selector) => ({ selector, options: { uppercase: false } })),
  ],
});

/** Reads a page in the encoding that it declares. Without one, it is read as any other text is. */
export function readHtml(bytes: Buffer): string {
  const isUnicode = /^utf/i.test(getEncoding(bytes, { defaultEncoding: "utf-8" }));
  return htmlToText(isUnicode ? decodeText(bytes) : decodeBuffer(bytes));
}
