import { countCodePoints } from "../../../base/code-points.ts";
import type { JsonObject } from "../../../base/json.ts";
import type { ReplyWriter } from "../../../turn/backend.ts";
import type { Grounding } from "./frame.ts";

/** Collects what Google Search did for a reply. Google tells that only with or after the text. */
export class SearchReport {
  readonly #queries = new Set<string>();
  readonly #chunks: NonNullable<Grounding["groundingChunks"]> = [];
  readonly #supports: NonNullable<Grounding["groundingSupports"]> = [];

  /** A frame has only the sources that are new, and its indices count those of earlier frames too. */
  add({ webSearchQueries = [], groundingChunks = [], groundingSupports = [] }: Grounding): void {
    for (const query of webSearchQueries) if (query !== "") this.#queries.add(query);
    for (const chunk of groundingChunks) this.#chunks.push(chunk);
    for (const support of groundingSupports) this.#supports.push(support);
  }

  /** Returns the `url_citation` annotations of a message. A passage that it lacks gets none. */
  citationsIn(message: string): JsonObject[] {
    if (this.#supports.length === 0) return [];
    const bytes = Buffer.from(message);

    return this.#supports.flatMap(({ segment, groundingChunkIndices: indices = [] }) => {
      if (!segment?.text) return [];
      // Google counts bytes, and from the start of a part that need not be the message's start.
      const stated = bytes.subarray(0, segment.startIndex ?? 0).toString().length;
      const start = message.startsWith(segment.text, stated)
        ? stated
        : message.indexOf(segment.text);
      if (start === -1) return [];

      const start_index = countCodePoints(message.slice(0, start));
      const range = { start_index, end_index: start_index + countCodePoints(segment.text) };
      return indices
        .flatMap((index) => this.#chunks[index]?.web ?? [])
        .map(({ uri, title = uri }) => ({ type: "url_citation", url: uri, title, ...range }));
    });
  }

  /** Writes one `web_search_call` for all the searches, if there were any. */
  writeItem(reply: ReplyWriter, include: string[] = []): void {
    const queries = [...this.#queries];
    if (queries.length === 0) return;

    const pages = this.#chunks.flatMap(({ web }) => web ?? []);
    const sources = include.includes("web_search_call.action.sources")
      ? pages.map(({ uri }) => ({ type: "url", url: uri }))
      : undefined;
    const results = include.includes("web_search_call.results")
      ? pages.map(({ uri, title }) => ({ url: uri, title }))
      : undefined;
    const action = { type: "search", query: queries[0], queries };

    const writer = reply.openOther({ type: "web_search_call", status: "in_progress", action });
    writer.relay({ type: "response.web_search_call.in_progress" });
    writer.relay({ type: "response.web_search_call.searching" });
    writer.relay({ type: "response.web_search_call.completed" });
    const done = { status: "completed", action: { ...action, sources }, results };
    writer.close({ type: "web_search_call", ...done });
  }
}
