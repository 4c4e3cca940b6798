import type { FastifyInstance, FastifyRequest } from "fastify";
import { itemList, pageQuery } from "../protocol/paging.ts";
import { parseOrRefuse } from "../protocol/parse.ts";
import { followQuery, followRun } from "./background/follow-run.ts";
import { addContextRoutes } from "./context-routes.ts";
import { createResponse } from "./create-response.ts";
import { whileAwaited } from "./model-request.ts";
import type { Services } from "./services.ts";

interface ById {
  Params: { id: string };
  Querystring: { stream?: string };
}

export function addResponseRoutes(api: FastifyInstance, services: Services): void {
  const storeOf = ({ identity }: FastifyRequest) => services.store.forTenant(identity.tenant);

  addContextRoutes(api, services);

  api.post("/responses", { config: { quiet: true } }, (request, reply) =>
    createResponse(request, reply, services),
  );

  api.get<ById>("/responses/:id", async (request, reply) => {
    const { id } = request.params;
    if (request.query.stream !== "true") {
      return services.dialect.response(await storeOf(request).getResponse(id));
    }

    const { starting_after: after } = parseOrRefuse(followQuery, request.query);
    return whileAwaited(request, reply, (asker) =>
      followRun({ id, after }, asker, reply, services),
    );
  });

  api.post<ById>("/responses/:id/cancel", async (request) => {
    const response = await storeOf(request).cancelRun(request.params.id);
    services.background.abort(response.id);
    return services.dialect.response(response);
  });

  api.delete<ById>("/responses/:id", async (request) => {
    const { id } = request.params;
    await storeOf(request).deleteResponse(id);
    services.background.abort(id);
    return { id, object: "response", deleted: true };
  });

  api.get<ById>("/responses/:id/input_items", async (request) => {
    const query = parseOrRefuse(pageQuery, request.query);
    return itemList(await storeOf(request).listInputItems(request.params.id, query));
  });
}
