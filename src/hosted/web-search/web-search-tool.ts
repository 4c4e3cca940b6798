import { isJsonObject, parseJsonObject } from "../../base/json.ts";
import { mintId } from "../../protocol/ids.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import type { History } from "../../turn/history/entry.ts";
import type { FunctionNames } from "../../turn/tools/function-names.ts";
import type { HostedFunction, HostedTool, PastCalls } from "../../turn/tools/hosted-tool.ts";
import { plainToolType } from "../../turn/tools/list-tools.ts";
import { bufferCall, openHostedItem } from "../hosted-item.ts";
import { describeError } from "../mcp/call-result.ts";
import type { ServerDirectory } from "../mcp/client/server-directory.ts";
import type { McpSettings } from "../mcp/settings.ts";
import type { ToolResult } from "../mcp/tool-server.ts";
import { type DomainFilter, domainFilterOf } from "./domain-filter.ts";
import { readResults } from "./read-results.ts";

const NAME = "web_search";

const PARAMETERS = {
  type: "object",
  properties: { query: { type: "string" } },
  required: ["query"],
};

const NOTHING_FOUND = "The search found nothing in the domains that may be used.";

type Search = (query: string, signal: AbortSignal) => Promise<ToolResult>;

/** OpenAI's `web_search`, run as the MCP tool that the configuration binds it to. */
export function webSearchTool(
  binding: McpSettings["web_search"],
  servers: ServerDirectory,
): HostedTool {
  return {
    itemTypes: new Set(["web_search_call"]),

    begin(turn) {
      const { request } = turn;
      const index = binding ? (request.tools?.findIndex(isSearch) ?? -1) : -1;
      const tool = request.tools?.[index];
      const isAllowed = tool && domainFilterOf(tool, `tools[${index}].filters`);
      const server = binding && tool && servers.openConfigured(binding.server, turn);
      const search: Search | undefined =
        binding &&
        server &&
        ((query, signal) => server.call(binding.tool, { [binding.argument]: query }, signal));

      return {
        serves: (tool) => search !== undefined && isSearch(tool),
        isReferencedBy: isSearch,
        replay,
        functions: (names) =>
          search ? [searchFunction(nameIn(names), search, request, isAllowed)] : [],
        close: () => void server?.close(),
      };
    },
  };
}

function isSearch({ type }: { type: string }): boolean {
  return plainToolType(type) === "web_search";
}

/** The function is named `web_search`, unless one of the client's own tools has that name. */
function nameIn(names: FunctionNames): string {
  return names.assign(NAME, NAME);
}

function searchFunction(
  name: string,
  search: Search,
  request: CreateRequest,
  isAllowed: DomainFilter | undefined,
): HostedFunction {
  return {
    declaration: {
      type: "function",
      name,
      description: "Searches the web.",
      parameters: PARAMETERS,
      strict: null,
    },
    references: [{ type: NAME }, { type: NAME, name: NAME }],

    openCall: ({ openItem, enqueue }) =>
      bufferCall((text, native) => {
        const query = String(parseJsonObject(text)?.query ?? "");
        const action = { type: "search", query };
        const item = {
          type: "web_search_call",
          status: "in_progress",
          action,
          id: mintId("ws"),
        } as const;
        const { writer, close } = openHostedItem(openItem, item, native);
        writer.relay({ type: "response.web_search_call.in_progress" });

        async function run(signal: AbortSignal): Promise<void> {
          writer.relay({ type: "response.web_search_call.searching" });
          const { output, error } = await search(query, signal);
          const found = output === undefined ? undefined : readOutput(output, isAllowed);
          // The item holds what was found only on request, so that is stored beside it.
          writer.native.result = found?.text ?? describeError(error);
          if (!error) writer.relay({ type: "response.web_search_call.completed" });
          const status = error ? "failed" : "completed";
          const includes = (field: string) => request.include?.includes(`web_search_call.${field}`);
          const sources = found?.results.map(({ url }) => ({ type: "url", url }));
          close({
            status,
            ...(includes("action.sources") && { action: { ...action, sources } }),
            ...(includes("results") && { results: found?.results }),
          });
        }
        enqueue({ name, hasSideEffects: false, run });
      }),
  };
}

/** The pages in a search's output that the request's filters allow, and the text for the model. */
function readOutput(output: string, isAllowed: DomainFilter | undefined) {
  let isComplete = true;
  const all = readResults(output, () => {
    isComplete = false;
  });
  const results = isAllowed ? all.filter(({ url }) => isAllowed(url)) : all;
  // The part of an output that was not read may hold pages that the filters forbid.
  const isUnfiltered = !isAllowed || (isComplete && results.length === all.length);
  if (isUnfiltered) return { results, text: output };
  return { results, text: results.map(({ text }) => text).join("\n\n") || NOTHING_FOUND };
}

/** A search without a stored result was run by an upstream, and is left as it is. */
async function replay({ stored, input }: History, names: FunctionNames): Promise<PastCalls> {
  const calls: PastCalls = new Map();
  for (const entry of [...stored, ...input]) {
    const { item, native } = entry;
    if (item.type !== "web_search_call" || native?.result === undefined) continue;
    if (!isJsonObject(item.action)) continue;
    const given = JSON.stringify({ query: item.action.query });
    calls.set(entry, { name: nameIn(names), arguments: given, result: native.result });
  }
  return calls;
}
