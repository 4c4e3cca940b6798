import type { Logprob } from "../../protocol/content.ts";
import type { TextWriter } from "../backend.ts";
import { linksIn, pagesByAddress } from "../citations/page-links.ts";
import { type PageSource, sourcesIn } from "../citations/sources.ts";
import { ForwardedText, forwardMessages } from "./forwarded-text.ts";
import type { Stage } from "./stage.ts";

/**
 * Gives a `url_citation` to each link in the model's messages that leads to a page in the prompt's
 * search results. The text stays as it is, and a part's citations follow its last delta.
 */
export const citePages: Stage = (next, { call }) => {
  const pages = sourcesIn(call.steps).filter((source) => source.type === "page");
  if (pages.length === 0) return undefined;

  const byAddress = pagesByAddress(pages);
  return forwardMessages(next, (message) => new LinkedText(message, byAddress));
};

class LinkedText extends ForwardedText {
  readonly #pages: Map<string, PageSource>;
  #text = "";
  #searchedLength = 0;

  constructor(next: TextWriter, pages: Map<string, PageSource>) {
    super(next);
    this.#pages = pages;
  }

  protected writeOutput(text: string, logprobs: Logprob[] | undefined): void {
    this.#text += text;
    this.next.write("output_text", text, logprobs);
  }

  flush(): void {
    const citations = linksIn(this.#text, this.#searchedLength, this.#pages);
    this.#searchedLength = this.#text.length;
    for (const citation of citations) this.next.annotate(citation);
  }

  protected resetPart(): void {
    this.#text = "";
    this.#searchedLength = 0;
  }
}
