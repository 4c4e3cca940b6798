import * as z from "zod";
import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { lenient } from "../../base/zod-schemas.ts";
import { ANTHROPIC_CITATION } from "../../protocol/item-kinds.ts";
import type { Item } from "../../protocol/items.ts";
import { SOURCES_FIELD, type Source } from "../../turn/citations/sources.ts";

// A web search is a `server_tool_use` block followed by a `web_search_tool_result` block. Nothing is
// stored, so the text of each result travels with the client, in its `encrypted_content`.

/** Asks for what was found: Callsign's own search gives results, and OpenAI's gives sources. */
export const SEARCH_INCLUDES = ["web_search_call.results", "web_search_call.action.sources"];

const found = lenient(
  z.array(z.object({ url: z.string(), title: lenient(z.string()), text: lenient(z.string()) })),
);

const searchCall = z.object({
  status: z.enum(["completed", "failed"]),
  action: z.object({ query: z.string(), sources: found }),
  results: found,
});

/** Marks a result's content as ours. Anthropic's own can be read only by Anthropic. */
const TEXT_PREFIX = "text:";

const replayedResults = z.array(
  z.object({
    type: z.literal("web_search_result"),
    url: z.string(),
    title: z.string(),
    encrypted_content: z.string(),
  }),
);

const urlCitation = z.object({
  type: z.literal("url_citation"),
  url: z.string(),
  title: lenient(z.string()),
});

/** Whether a server tool's id is one that `searchBlocks` made, which Anthropic would not know. */
export const isOwnSearch = (id: string) => /^srvtoolu_[a-z]+_[\da-f]{32}$/.test(id);

/** The two blocks of a search that has run. Any other item has none. */
export function searchBlocks(item: Item) {
  const call = item.type === "web_search_call" && searchCall.safeParse(item).data;
  if (!call) return [];

  const id = `srvtoolu_${item.id.replace(/[^\w-]/g, "_")}`;
  const { query, sources } = call.action;
  const results = (call.results ?? sources ?? []).map(({ url, title = url, text = "" }) => ({
    type: "web_search_result",
    url,
    title,
    encrypted_content: TEXT_PREFIX + text,
    page_age: null,
  }));
  const failure = { type: "web_search_tool_result_error", error_code: "unavailable" };
  const result = {
    type: "web_search_tool_result",
    tool_use_id: id,
    content: call.status === "failed" ? failure : results,
  };
  return [
    { type: "server_tool_use", id, name: "web_search", input: JSON.stringify({ query }) },
    result,
  ];
}

/** What the model is shown of a server tool's result that the client has sent back. */
export function replayedResultText(content: unknown): string {
  const results = replayedResults.safeParse(content).data;
  if (!results) return typeof content === "string" ? content : JSON.stringify(content ?? null);

  const texts = results.map(({ title, url, encrypted_content: text }) => {
    const own = text.startsWith(TEXT_PREFIX) ? text.slice(TEXT_PREFIX.length) : "";
    return own || `${title}\n${url}`;
  });
  return texts.join("\n\n");
}

/** The field of a replayed search's output that lets a later answer cite its pages. */
export function replayedSources(content: unknown): JsonObject {
  const results = replayedResults.safeParse(content).data ?? [];
  const own = results.filter(({ encrypted_content: text }) => text.startsWith(TEXT_PREFIX));
  return { [SOURCES_FIELD]: own.map(({ url, title }): Source => ({ type: "page", url, title })) };
}

/** Turns a text's annotation into a citation, if it holds one or cites a web page. */
export function citationsOf(annotation: JsonObject): JsonObject[] {
  const { type, citation } = annotation;
  if (type === ANTHROPIC_CITATION && isJsonObject(citation)) return [citation];
  const cited = urlCitation.safeParse(annotation).data;
  if (!cited) return [];
  const { url, title = null } = cited;
  return [{ type: "web_search_result_location", url, title, cited_text: "", encrypted_index: "" }];
}
