import * as z from "zod";
import { ApiError, notFound } from "../../protocol/errors.ts";
import { clientId } from "../../protocol/items.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import {
  MAX_SEARCHED_STORES,
  type SearchRequest,
  searchOptions,
  storeExpired,
} from "../../protocol/vector-stores.ts";
import type { HostedTurn } from "../../turn/tools/hosted-tool.ts";
import type { DeclaredTool } from "../single-function.ts";

const declaration = searchOptions.extend({
  vector_store_ids: z.array(z.unknown()).min(1).max(MAX_SEARCHED_STORES).pipe(z.array(clientId)),
});

/**
 * Reads a request's `file_search` tools. Returns undefined if they are for the upstream: it runs the
 * tool itself, and none of the stores is the tenant's own here.
 */
export async function readDeclaredSearch(
  declared: [DeclaredTool, ...DeclaredTool[]],
  { fileSearch, failover }: HostedTurn,
): Promise<Omit<SearchRequest, "queries"> | undefined> {
  const [{ tool, param }, second] = declared;
  const named = declared
    .flatMap(({ tool: { vector_store_ids: ids } }) => (Array.isArray(ids) ? ids : []))
    .slice(0, MAX_SEARCHED_STORES)
    .flatMap((id) => clientId.safeParse(id).data ?? []);
  const stores = named.length > 0 ? await fileSearch.findStores([...new Set(named)]) : undefined;
  if (!stores?.size && failover.route.capabilities.runsTool(tool)) return undefined;

  if (second) {
    const message =
      "A request may have one 'file_search' tool. List all the vector stores in that one.";
    throw new ApiError("invalidValue", message, { param: second.param });
  }
  const { vector_store_ids: ids, ...options } = parseOrRefuse(declaration, tool, param);
  for (const id of ids) {
    const store = stores?.get(id);
    if (!store) throw notFound("Vector store", id, `${param}.vector_store_ids`);
    if (store.isExpired) throw storeExpired(id, `${param}.vector_store_ids`);
  }
  return { ...options, storeIds: [...new Set(ids)] };
}
