import type { FastifyInstance, FastifyRequest } from "fastify";
import {
  appendItemsBody,
  createConversationBody,
  updateConversationBody,
} from "../../protocol/conversation.ts";
import { checkRawItemCount } from "../../protocol/limits.ts";
import { itemList, pageQuery } from "../../protocol/paging.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { appendItems, createConversation, deleteItem } from "../../turn/history/conversations.ts";
import { Seal } from "../../turn/history/seal.ts";
import type { ResponsesDependencies } from "./responses-frontend.ts";

interface ConversationRoute {
  Params: { id: string };
}

interface ConversationItemRoute {
  Params: { id: string; itemId: string };
}

export function addConversationRoutes(
  api: FastifyInstance,
  { store, limits, hostedTools }: Pick<ResponsesDependencies, "store" | "limits" | "hostedTools">,
): void {
  const storeOf = ({ identity, memory }: FastifyRequest) =>
    store.forTenant(identity.tenant, memory);
  const dependenciesOf = (request: FastifyRequest) => {
    return {
      store: storeOf(request),
      limits,
      hostedTools,
      seal: new Seal(store.sealKey, request.identity.tenant),
    };
  };

  api.post("/conversations", async (request) => {
    checkRawItemCount(request.body, limits, "append_items", "items");
    const body = parseOrRefuse(createConversationBody, request.body);
    return createConversation(body, dependenciesOf(request));
  });

  api.get<ConversationRoute>("/conversations/:id", async (request) =>
    storeOf(request).getConversation(request.params.id),
  );

  api.post<ConversationRoute>("/conversations/:id", async (request) => {
    const { metadata } = parseOrRefuse(updateConversationBody, request.body);
    return storeOf(request).updateConversation(request.params.id, metadata ?? {});
  });

  api.delete<ConversationRoute>("/conversations/:id", async (request) => {
    const { id } = request.params;
    await storeOf(request).deleteConversation(id);
    return { id, object: "conversation.deleted", deleted: true };
  });

  api.post<ConversationRoute>("/conversations/:id/items", async (request) => {
    checkRawItemCount(request.body, limits, "append_items", "items");
    const body = parseOrRefuse(appendItemsBody, request.body);
    const items = await appendItems(request.params.id, body.items, dependenciesOf(request));
    return itemList({ items, hasMore: false });
  });

  api.get<ConversationRoute>("/conversations/:id/items", async (request) => {
    const query = parseOrRefuse(pageQuery, request.query);
    return itemList(await storeOf(request).listConversationItems(request.params.id, query));
  });

  api.get<ConversationItemRoute>("/conversations/:id/items/:itemId", async (request) =>
    storeOf(request).getConversationItem(request.params.id, request.params.itemId),
  );

  api.delete<ConversationItemRoute>("/conversations/:id/items/:itemId", async (request) =>
    deleteItem(request.params.id, request.params.itemId, storeOf(request)),
  );
}
