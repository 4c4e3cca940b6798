import type { FastifyInstance, FastifyRequest } from "fastify";
import { ApiError, quote } from "../../protocol/errors.ts";
import { unixTime } from "../../protocol/response.ts";
import type { ListedModel, ModelTable } from "../../routing/model-table.ts";
import type { Frontend, FrontendDependencies } from "../frontend.ts";
import { EITHER_CONVENTIONS, isAnthropicClient } from "../http/anthropic.ts";
import { callerOf } from "../http/request-context.ts";
import { anthropicModel, anthropicPage } from "./anthropic-list.ts";
import { codexModel } from "./codex-catalog.ts";

/** Lists the models, for OpenAI's and Anthropic's clients, and for Codex. */
export function modelsFrontend({ models }: Pick<FrontendDependencies, "models">): Frontend {
  return { ...EITHER_CONVENTIONS, addRoutes: (api) => addModelRoutes(api, models) };
}

function addModelRoutes(api: FastifyInstance, models: () => ModelTable): void {
  const created = unixTime();
  const describe = (model: ListedModel, { headers }: FastifyRequest) => ({
    id: model.name,
    object: "model",
    created,
    owned_by: model.upstream,
    max_model_len: model.window,
    ...(isAnthropicClient(headers) && anthropicModel(model, created)),
  });

  api.get("/models", async (request) => {
    const listed = await models().list(callerOf(request));
    const data = listed.map((model) => describe(model, request));
    if (isAnthropicClient(request.headers)) {
      return { object: "list", ...anthropicPage(data, request.query) };
    }
    // OpenAI's clients read `data`, and Codex reads `models`.
    return { object: "list", data, models: listed.map(codexModel) };
  });

  // The route is a wildcard because model names may contain slashes.
  api.get<{ Params: { "*": string } }>("/models/*", async (request) => {
    const { params } = request;
    const model = await models().find(params["*"], callerOf(request));
    if (model) return describe(model, request);

    const message = `The model ${quote(params["*"])} is not among those at /v1/models.`;
    throw new ApiError("modelNotFound", message, { param: "model" });
  });
}
