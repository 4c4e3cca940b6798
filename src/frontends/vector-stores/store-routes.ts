import type { FastifyInstance } from "fastify";
import { itemList, twoWayPageQuery } from "../../protocol/paging.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { createStoreBody, searchBody, updateStoreBody } from "../../protocol/vector-stores.ts";
import { callerOf, withRequestContext } from "../http/request-context.ts";
import { sendJson } from "../http/send-json.ts";
import type { VectorStoreDependencies } from "./vector-stores-frontend.ts";

export interface StoreRoute {
  Params: { id: string };
}

export function addStoreRoutes(
  api: FastifyInstance,
  { gateway, retrieval, filesOf }: VectorStoreDependencies,
): void {
  api.post("/vector_stores", (request) => {
    const { settings, files } = parseOrRefuse(createStoreBody, request.body ?? {});
    return retrieval.ingest(callerOf(request), () => filesOf(request).createStore(settings, files));
  });

  api.get("/vector_stores", async (request, reply) => {
    const page = await filesOf(request).listStores(parseOrRefuse(twoWayPageQuery, request.query));
    return sendJson(reply, itemList(page));
  });

  api.get<StoreRoute>("/vector_stores/:id", (request) =>
    filesOf(request).getStore(request.params.id),
  );

  api.post<StoreRoute>("/vector_stores/:id", (request) =>
    filesOf(request).updateStore(
      request.params.id,
      parseOrRefuse(updateStoreBody, request.body ?? {}),
    ),
  );

  api.delete<StoreRoute>("/vector_stores/:id", async (request) => {
    const { id } = request.params;
    await filesOf(request).deleteStore(id);
    await retrieval.erase(request.identity.tenant);
    return { id, object: "vector_store.deleted", deleted: true };
  });

  api.post<StoreRoute>("/vector_stores/:id/search", (request, reply) => {
    const { query: queries, ...options } = parseOrRefuse(searchBody, request.body);
    const search = { ...options, storeIds: [request.params.id], queries };

    return withRequestContext(request, reply, async (context) => {
      const results = await gateway.searchFiles(search, context);
      return sendJson(reply, {
        object: "vector_store.search_results.page",
        search_query: queries,
        data: results.map(({ text, ...result }) => ({
          ...result,
          content: [{ type: "text", text }],
        })),
        has_more: false,
        next_page: null,
      });
    });
  });
}
