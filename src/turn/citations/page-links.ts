import { countCodePoints } from "../../base/code-points.ts";
import type { JsonObject } from "../../base/json.ts";
import { MAX_CITATIONS } from "./annotations.ts";
import { MAX_URL_LENGTH, type PageSource } from "./sources.ts";

/** The first half of a Markdown link. Its text may be a number in brackets of its own. */
const LABEL = String.raw`\[(?:[^[\]\n]{0,300}|\[\w{1,8}\])\]\(`;
/** A query may hold `[]`. A comma ends an address only before the next one. */
const ADDRESS = String.raw`https?://(?:\[\]|(?![,;]https?:)[^\s<>"\x60[\]\\|“”‘’，。、；：！？（）【】「」]){1,${MAX_URL_LENGTH}}`;

/** Chinese, Japanese and Korean put no space between an address and the next word. */
const NEXT_WORD = /(?<=\w)[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}].*/u;

/** Pages by their address, in the form in which `linksIn` compares addresses. */
export function pagesByAddress(pages: PageSource[]): Map<string, PageSource> {
  return new Map(pages.map((page) => [comparable(page.url), page]));
}

/** A `url_citation` for each link or bare address, from the offset `from` on, that leads to one of the pages. */
export function linksIn(text: string, from: number, pages: Map<string, PageSource>): JsonObject[] {
  const citations: JsonObject[] = [];
  const link = new RegExp(`(${LABEL})?(${ADDRESS})`, "g");
  link.lastIndex = from;
  let counted = { index: 0, offset: 0 };

  /** The indices must come in their order, so that the text is counted only once. */
  function offsetOf(index: number): number {
    counted = { index, offset: counted.offset + countCodePoints(text.slice(counted.index, index)) };
    return counted.offset;
  }

  for (let count = 0; count < MAX_CITATIONS; count++) {
    const match = link.exec(text);
    if (!match) break;
    const { 1: label = "", 2: found = "", index } = match;
    const addressAt = index + label.length;
    const whole = untilUnmatchedParenthesis(found);
    link.lastIndex = addressAt + whole.length;

    const { address, page } = findPage(whole, label === "", pages) ?? {};
    if (!address || !page) continue;
    const end = addressAt + address.length;
    const isLink = label !== "" && text[end] === ")";
    citations.push({
      type: "url_citation",
      url: page.url,
      title: page.title,
      start_index: offsetOf(isLink ? index : addressAt),
      end_index: offsetOf(isLink ? end + 1 : end),
    });
  }
  return citations;
}

/** The page that a text leads to, and how much of that text is its address. */
function findPage(text: string, isBare: boolean, pages: Map<string, PageSource>) {
  const trimmed = (isBare ? text.replace(NEXT_WORD, "") : text).replace(/[.,;:!?'*_]{1,8}$/, "");
  const address = [text, trimmed].find((each) => pages.has(comparable(each)));
  if (address) return { address, page: pages.get(comparable(address)) };
  // A link to a section of a page leads to that page.
  const page = pages.get(comparable(trimmed.replace(/#.*/, "")));
  return page && { address: trimmed, page };
}

/** An address may hold parentheses of its own, as Wikipedia's do. */
function untilUnmatchedParenthesis(address: string): string {
  let depth = 0;
  for (let at = 0; at < address.length; at++) {
    if (address[at] === "(") depth++;
    else if (address[at] === ")" && --depth < 0) return address.slice(0, at);
  }
  return address;
}

/** A last slash, and whether characters are percent-encoded, do not make it another page. */
function comparable(address: string): string {
  return (URL.canParse(address) ? new URL(address).href : address).replace(/\/$/, "");
}
