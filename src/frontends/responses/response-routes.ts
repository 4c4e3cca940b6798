import type { FastifyInstance, FastifyRequest } from "fastify";
import { ApiError, quote } from "../../protocol/errors.ts";
import { itemList, pageQuery } from "../../protocol/paging.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { parseCreateRequest } from "../../protocol/request.ts";
import { withRequestContext } from "../http/request-context.ts";
import { sendJson } from "../http/send-json.ts";
import { followQuery, followRun } from "./background/follow-run.ts";
import { type CreateDependencies, createResponse } from "./create-response.ts";
import { fingerprintOf } from "./repeated-requests.ts";

interface ResponseRoute {
  Params: { id: string };
  Querystring: { stream?: string };
}

export function addResponseRoutes(api: FastifyInstance, dependencies: CreateDependencies): void {
  const storeOf = ({ identity, memory }: FastifyRequest) =>
    dependencies.store.forTenant(identity.tenant, memory);

  api.post("/responses", { config: { quiet: true } }, async (request, reply) => {
    const body = await parseCreateRequest(request.body, dependencies.limits);
    body.fingerprint = await fingerprintOf(request, body);
    return withRequestContext(request, reply, (context) =>
      createResponse(body, { context, reply }, dependencies),
    );
  });

  api.get<ResponseRoute>("/responses/:id", async (request, reply) => {
    const { id } = request.params;
    if (request.query.stream !== "true") {
      return sendJson(reply, dependencies.dialect.response(await storeOf(request).getResponse(id)));
    }

    const { starting_after: after } = parseOrRefuse(followQuery, request.query);
    return withRequestContext(request, reply, (context) =>
      followRun({ id, after }, context, reply, dependencies),
    );
  });

  api.post<ResponseRoute>("/responses/:id/cancel", async (request, reply) => {
    const { id } = request.params;
    const store = storeOf(request);
    await store.cancelRun(id);
    dependencies.background.abort(id);

    const response = await store.getResponse(id);
    if (response.background) return sendJson(reply, dependencies.dialect.response(response));
    throw new ApiError(
      "invalidValue",
      `Response ${quote(id)} cannot be cancelled: it was not created with 'background: true'.`,
    );
  });

  api.delete<ResponseRoute>("/responses/:id", async (request) => {
    const { id } = request.params;
    await storeOf(request).deleteResponse(id);
    dependencies.background.abort(id);
    return { id, object: "response", deleted: true };
  });

  api.get<ResponseRoute>("/responses/:id/input_items", async (request, reply) => {
    const query = parseOrRefuse(pageQuery, request.query);
    const page = await storeOf(request).listInputItems(request.params.id, query);
    return sendJson(reply, itemList(page));
  });
}
