import type { FastifyInstance } from "fastify";
import { ApiError, quote } from "../../protocol/errors.ts";
import { unixTime } from "../../protocol/response.ts";
import type { ListedModel, ModelTable } from "../../routing/model-table.ts";
import type { Frontend, FrontendDependencies } from "../frontend.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { callerOf } from "../http/request-context.ts";
import { codexModel } from "./codex-catalog.ts";

/** Lists the models, for OpenAI's clients and for Codex. */
export function modelsFrontend({ models }: Pick<FrontendDependencies, "models">): Frontend {
  return { ...OPENAI_CONVENTIONS, addRoutes: (api) => addModelRoutes(api, models) };
}

function addModelRoutes(api: FastifyInstance, models: () => ModelTable): void {
  const created = unixTime();
  const describe = ({ name, upstream, window }: ListedModel) => ({
    id: name,
    object: "model",
    created,
    owned_by: upstream,
    max_model_len: window,
  });

  api.get("/models", async (request) => {
    const listed = await models().list(callerOf(request));
    // OpenAI's clients read `data`, and Codex reads `models`.
    return {
      object: "list",
      data: listed.map(describe),
      models: listed.map(codexModel),
    };
  });

  // The route is a wildcard because model names may contain slashes.
  api.get<{ Params: { "*": string } }>("/models/*", async (request) => {
    const { params } = request;
    const model = await models().find(params["*"], callerOf(request));
    if (model) return describe(model);

    const message = `The model ${quote(params["*"])} is not among those at /v1/models.`;
    throw new ApiError("modelNotFound", message, { param: "model" });
  });
}
