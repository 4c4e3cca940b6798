import type { FastifyInstance } from "fastify";
import { ApiError, quote } from "../protocol/errors.ts";
import { unixTime } from "../protocol/response.ts";
import type { ListedModel } from "../routing/model-table.ts";
import { codexModel } from "./codex-catalog.ts";
import { callerOf } from "./model-request.ts";
import type { Services } from "./services.ts";

export function addModelRoutes(api: FastifyInstance, services: Services): void {
  const created = unixTime();
  const describe = ({ name, upstream, window }: ListedModel) => ({
    id: name,
    object: "model",
    created,
    owned_by: upstream,
    max_model_len: window,
  });

  api.get("/models", async (request) => {
    const listed = await services.current.models.list(callerOf(request));
    // OpenAI's clients read `data`, and Codex reads `models`.
    return {
      object: "list",
      data: listed.map(describe),
      models: listed.map(codexModel),
    };
  });

  // A wildcard, because model names hold slashes.
  api.get<{ Params: { "*": string } }>("/models/*", async (request) => {
    const { params } = request;
    const model = await services.current.models.find(params["*"], callerOf(request));
    if (model) return describe(model);

    const message = `The model ${quote(params["*"])} is not among those at /v1/models.`;
    throw new ApiError("modelNotFound", message, { param: "model" });
  });
}
