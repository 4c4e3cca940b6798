import * as z from "zod";
import { isJsonObject } from "../../base/json.ts";
import { lenient, parseFast } from "../../base/zod-schemas.ts";
import { type Source, shortTitle } from "../../turn/citations/sources.ts";
import type { HostedOutput, HostedTool } from "../../turn/tools/hosted-tool.ts";
import { asText, type BoundTarget, boundTool, textParameter } from "../bound-tool.ts";
import { describeError } from "../mcp/call-result.ts";
import type { ServerDirectory } from "../mcp/client/server-directory.ts";
import type { McpSettings } from "../mcp/settings.ts";
import { type ToolContent, wholeText } from "../mcp/tool-server.ts";
import { type CallRunner, failure, isIncluded, type SingleFunction } from "../single-function.ts";
import { type DomainFilter, domainFilterOf } from "./domain-filter.ts";
import { MAX_RESULTS, readResults, type SearchResult } from "./read-results.ts";

const NOTHING_FOUND = "The search found nothing in the domains that may be used.";

const statedResult = z.object({
  url: z.string(),
  title: lenient(z.string()),
  text: lenient(z.string()),
});

const WEB_SEARCH: SingleFunction = {
  type: "web_search",
  idPrefix: "ws",
  runningEvent: "searching",
  hasSideEffects: false,

  name: "web_search",
  description:
    "Searches the web. In your answer, cite each page that you rely on with a Markdown link to its exact URL.",
  parameters: textParameter("query"),

  argumentsOf: ({ action }) =>
    isJsonObject(action) && typeof action.query === "string" ? { query: action.query } : undefined,

  statedOutput({ results }) {
    const listed = Array.isArray(results) ? results.slice(0, MAX_RESULTS) : [];
    const pages = listed
      .flatMap((each) => parseFast(statedResult, each).data ?? [])
      .map(({ url, title = url, text = `${title}\n${url}` }) => ({ url, title, text }));
    return pages.length > 0 ? { result: textOf(pages), sources: pages.map(sourceOf) } : undefined;
  },
};

/** OpenAI's `web_search`. */
export function webSearchTool({ web_search }: McpSettings, servers: ServerDirectory): HostedTool {
  return boundTool(WEB_SEARCH, web_search, servers, searchRunner);
}

function searchRunner({ tool, param, turn, call }: BoundTarget): CallRunner {
  const isAllowed = domainFilterOf(tool, `${param}.filters`);

  return {
    start(given) {
      const action = { type: "search", query: asText(given.query) };

      async function run(signal: AbortSignal) {
        const { content, error } = await call(action.query, signal);
        if (error) return failure(describeError(error));

        const { results, output } = readOutput(content, isAllowed);
        const sources = results.map(({ url }) => ({ type: "url", url }));
        const fields = {
          ...(isIncluded(turn, "web_search_call.action.sources") && {
            action: { ...action, sources },
          }),
          ...(isIncluded(turn, "web_search_call.results") && { results }),
        };
        return { status: "completed", fields, output } as const;
      }
      return { arguments: { query: action.query }, fields: { action }, run };
    },
  };
}

/** The pages in a search's output that the request's filters allow, and what the model is shown. */
function readOutput(content: ToolContent, isAllowed: DomainFilter | undefined) {
  let isComplete = true;
  const [inText = [], inData = []] = [content.text, content.data ?? ""].map((text) =>
    readResults(text, () => {
      isComplete = false;
    }),
  );
  const named = new Set(inText.map(({ url }) => url));
  const all = [...inText, ...inData.filter(({ url }) => !named.has(url))];
  const results = (isAllowed ? all.filter(({ url }) => isAllowed(url)) : all).slice(0, MAX_RESULTS);
  const sources = results.map(sourceOf);

  // The part of an output that was not read may hold pages that the filters forbid.
  const isUnfiltered = !isAllowed || (isComplete && results.length === all.length);
  const output: HostedOutput = isUnfiltered
    ? { result: wholeText(content), media: content.media, sources }
    : { result: textOf(results) || NOTHING_FOUND, sources };
  return { results, output };
}

function textOf(pages: Pick<SearchResult, "text">[]): string {
  return pages.map(({ text }) => text).join("\n\n");
}

function sourceOf({ url, title }: Pick<SearchResult, "url" | "title">): Source {
  return { type: "page", url, title: shortTitle(title) };
}
