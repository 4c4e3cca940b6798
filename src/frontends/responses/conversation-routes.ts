import type { FastifyInstance, FastifyRequest } from "fastify";
import type * as z from "zod";
import { isJsonObject } from "../../base/json.ts";
import {
  appendItemsBody,
  createConversationBody,
  updateConversationBody,
} from "../../protocol/conversation.ts";
import { type InputItem, inputItems } from "../../protocol/items.ts";
import { checkRawItemCount, type Limits } from "../../protocol/limits.ts";
import { itemList, pageQuery } from "../../protocol/paging.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { checkParts } from "../../protocol/request-size.ts";
import { appendItems, createConversation, deleteItem } from "../../turn/history/conversations.ts";
import { checkArguments } from "../../turn/history/limit-arguments.ts";
import { Seal } from "../../turn/history/seal.ts";
import { sendJson } from "../http/send-json.ts";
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
      seal: new Seal(store.sealKey, request.identity.tenant, request.memory),
    };
  };

  api.post("/conversations", async (request) => {
    const body = await parseWithItems(createConversationBody, request.body, limits);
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

  api.post<ConversationRoute>("/conversations/:id/items", async (request, reply) => {
    const body = await parseWithItems(appendItemsBody, request.body, limits);
    const items = await appendItems(request.params.id, body.items, dependenciesOf(request));
    return sendJson(reply, itemList({ items, hasMore: false }));
  });

  api.get<ConversationRoute>("/conversations/:id/items", async (request, reply) => {
    const query = parseOrRefuse(pageQuery, request.query);
    const page = await storeOf(request).listConversationItems(request.params.id, query);
    return sendJson(reply, itemList(page));
  });

  api.get<ConversationItemRoute>("/conversations/:id/items/:itemId", async (request, reply) => {
    const { id, itemId } = request.params;
    return sendJson(reply, await storeOf(request).getConversationItem(id, itemId));
  });

  api.delete<ConversationItemRoute>("/conversations/:id/items/:itemId", async (request) =>
    deleteItem(request.params.id, request.params.itemId, storeOf(request)),
  );
}

/** Parses a body whose `items` join a conversation, under the limits of a turn's input. */
async function parseWithItems<Body extends { items?: InputItem[] }>(
  schema: z.ZodType<Body>,
  given: unknown,
  limits: Limits,
): Promise<Body> {
  const items = isJsonObject(given) && given.items;
  checkRawItemCount(given, limits, "append_items", "items");
  checkParts(items, "items", limits);
  await inputItems.parseAhead(items);

  const body = parseOrRefuse(schema, given);
  await checkArguments(body.items ?? [], limits, "items");
  return body;
}
