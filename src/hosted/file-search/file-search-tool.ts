import * as z from "zod";
import type { JsonObject } from "../../base/json.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import { ApiError } from "../../protocol/errors.ts";
import { MAX_QUERIES, MAX_QUERY_LENGTH, type SearchRequest } from "../../protocol/vector-stores.ts";
import type { HostedTool, HostedTurn } from "../../turn/tools/hosted-tool.ts";
import {
  type CallOutcome,
  failure,
  isIncluded,
  type SingleFunction,
  singleFunctionTool,
} from "../single-function.ts";
import { readDeclaredSearch } from "./declared-search.ts";
import { showResults } from "./show-results.ts";

/** As many results as a search can have. */
const MAX_STATED_RESULTS = 50;

/** A client may have written these, so their attributes, which are slow to check, are not read. */
const statedResult = z.object({
  file_id: z.string().max(1024),
  filename: z.string().max(1024),
  text: z.string(),
});

const FILE_SEARCH: SingleFunction = {
  type: "file_search",
  idPrefix: "fs",
  runningEvent: "searching",
  hasSideEffects: false,

  name: "file_search",
  description:
    "Searches the user's files, and returns the passages that match best. Use it before you answer anything that those files may cover.",
  parameters: {
    type: "object",
    properties: {
      queries: {
        type: "array",
        items: { type: "string" },
        description: "One to five queries, each in the words that a matching passage would use.",
      },
    },
    required: ["queries"],
  },

  argumentsOf: (item) => (Array.isArray(item.queries) ? { queries: queriesIn(item) } : undefined),

  statedOutput({ results }) {
    if (!Array.isArray(results)) return undefined;
    const listed = results.slice(0, MAX_STATED_RESULTS);
    const passages = listed.flatMap((each) => parseFast(statedResult, each).data ?? []);
    // Some clients replay an empty list for results that they never asked for.
    return passages.length > 0 ? showResults(passages) : undefined;
  },
};

/** OpenAI's `file_search`, over the tenant's vector stores. */
export function fileSearchTool(): HostedTool {
  return singleFunctionTool(FILE_SEARCH, async (declared, turn) => {
    const options = await readDeclaredSearch(declared, turn);
    if (!options) return undefined;

    return {
      start(given) {
        const queries = queriesIn(given);
        return {
          arguments: { queries },
          fields: { queries: [], results: null },
          run: (signal) => search({ ...options, queries }, turn, signal),
        };
      },
    };
  });
}

/** The queries that are run. A model that was asked for several often gives one `query`. */
function queriesIn({ queries, query }: JsonObject): string[] {
  return [queries ?? query]
    .flat()
    .slice(0, MAX_QUERIES)
    .flatMap((each) =>
      typeof each === "string" && each.trim() !== "" ? each.slice(0, MAX_QUERY_LENGTH) : [],
    );
}

async function search(
  request: SearchRequest,
  turn: HostedTurn,
  signal: AbortSignal,
): Promise<CallOutcome> {
  const { queries } = request;
  if (queries.length === 0)
    return failure("Error: Nothing was searched, because 'queries' holds no text.");

  try {
    const found = await turn.fileSearch.search(request, signal);
    const output = showResults(found);
    turn.memory.charge(output.result.length);
    const results = isIncluded(turn, "file_search_call.results") ? found : null;
    return { status: "completed", fields: { queries, results }, output };
  } catch (error) {
    if (!(error instanceof ApiError) || signal.aborted) throw error;
    const reason = `Error: The search failed, so it tells nothing of what the files hold. ${error.message}`;
    return failure(reason, { queries });
  }
}
