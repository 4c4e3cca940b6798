import { decodeBuffer, getEncoding } from "encoding-sniffer";
import { compile, type FormatCallback } from "html-to-text";
import { decodeText } from "../../base/decode-text.ts";

/** Begins a table's cell with a bar, so that a row is one line and an empty cell keeps its place. */
const cell: FormatCallback = (element, walk, builder) => {
  builder.addInline(" | ");
  walk(element.children, builder);
};

/** A paragraph in a cell stays on the line of its row. */
const spaced: FormatCallback = (element, walk, builder) => {
  builder.addInline(" ");
  walk(element.children, builder);
};

const altText: FormatCallback = (element, _walk, builder) => {
  builder.addInline(element.attribs?.alt ?? "");
};

const ONE_LINE = { leadingLineBreaks: 1, trailingLineBreaks: 1 };
const HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"];

/** The text that a page shows, without the addresses of its links and images. */
export const htmlToText = compile({
  wordwrap: false,
  baseElements: { selectors: [] },
  // By default, a long page would be cut without an error.
  limits: { maxInputLength: undefined },
  formatters: { cell, spaced, altText },
  selectors: [
    { selector: "a", format: "inline" },
    { selector: "img", format: "altText" },
    { selector: "template", format: "skip" },
    ...["title", "tr", "dt", "dd", "caption", "figcaption", "summary", "address", "option"].map(
      (selector) => ({ selector, format: "block", options: ONE_LINE }),
    ),
    ...["td", "th"].map((selector) => ({ selector, format: "cell" })),
    ...["td > p", "th > p"].map((selector) => ({
      selector,
      format: "spaced",
    })),
    ...HEADINGS.map((selector) => ({ selector, options: { uppercase: false } })),
  ],
});

/** Reads a page in the encoding that it declares. Without one, it is read as any other text is. */
export function readHtml(bytes: Buffer): string {
  const isUnicode = /^utf/i.test(getEncoding(bytes, { defaultEncoding: "utf-8" }));
  return htmlToText(isUnicode ? decodeText(bytes) : decodeBuffer(bytes));
}
