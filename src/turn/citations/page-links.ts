import type { JsonObject } from "../../base/json.ts";
import { MAX_CITATIONS } from "./annotations.ts";
import type { PageSource } from "./sources.ts";

/** An address, with the first half of a Markdown link if it stands in one. */
const LINK = /(\[[^[\]\n]{0,300}\]\()?(https?:\/\/[^\s<>"`[\]\\，。、；：（）【】「」]{1,2048})/g;

/** Pages by their address, in the form in which `linksIn` compares addresses. */
export function pagesByAddress(pages: PageSource[]): Map<string, PageSource> {
  return new Map(pages.map((page) => [comparable(page.url), page]));
}

/** A `url_citation` for each link or bare address, from the offset `from` on, that leads to one of the pages. */
export function linksIn(text: string, from: number, pages: Map<string, PageSource>): JsonObject[] {
  const citations: JsonObject[] = [];
  let count = 0;

  for (const { 1: label = "", 2: found = "", index } of text.slice(from).matchAll(LINK)) {
    if (++count > MAX_CITATIONS) break;
    const whole = untilUnmatchedParenthesis(found);
    const trimmed = whole.replace(/[.,;:!?'*_]{1,8}$/, "");
    const address = [whole, trimmed].find((each) => pages.has(comparable(each)));
    const page = address && pages.get(comparable(address));
    if (!page) continue;

    const addressAt = from + index + label.length;
    const end = addressAt + address.length;
    const isLink = label !== "" && text[end] === ")";
    citations.push({
      type: "url_citation",
      url: page.url,
      title: page.title,
      start_index: isLink ? from + index : addressAt,
      end_index: isLink ? end + 1 : end,
    });
  }
  return citations;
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
