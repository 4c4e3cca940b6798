import type { FastifyInstance, FastifyRequest } from "fastify";
import { itemList, pageQuery } from "../protocol/paging.ts";
import { parseOrRefuse } from "../protocol/parse.ts";
import { unsupported } from "../protocol/request.ts";
import { addContextRoutes } from "./context-routes.ts";
import { createResponse } from "./create-response.ts";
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

  api.get<ById>("/responses/:id", async (request) => {
    const response = await storeOf(request).getResponse(request.params.id);
    if (request.query.stream === "true") {
      throw unsupported("stream", "A stored response is returned whole.");
    }
    return services.dialect.response(response);
  });

  api.delete<ById>("/responses/:id", async (request) => {
    const { id } = request.params;
    await storeOf(request).deleteResponse(id);
    return { id, object: "response", deleted: true };
  });

  api.get<ById>("/responses/:id/input_items", async (request) => {
    const query = parseOrRefuse(pageQuery, request.query);
    return itemList(await storeOf(request).listInputItems(request.params.id, query));
  });
}
