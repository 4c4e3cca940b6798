import type { JsonObject } from "../../base/json.ts";
import { modelQuery } from "../http/model-list.ts";
import type { ApiOptions } from "../http/worker-client.ts";
import { isVertex, pathSegment } from "../upstream.ts";

/** Where a request goes, and its body as that place wants it. */
interface Addressed {
  path: string;
  body: JsonObject;
}

/** The ways in which the services that host this API differ. */
export interface Routes {
  api: ApiOptions;
  generate(body: JsonObject, model: string): Addressed;
  count(body: JsonObject): Addressed;
}

/** Bedrock's Messages endpoint and the engines have Anthropic's own routes. */
const ANTHROPIC: Routes = {
  api: {
    // The newer version only refuses more.
    headers: { "anthropic-version": "2023-06-01" },
    queryModels: modelQuery("models?limit=1000"),
  },
  generate: (body) => ({ path: "messages", body }),
  count: (body) => ({ path: "messages/count_tokens", body }),
};

const VERTEX_VERSION = { anthropic_version: "vertex-2023-10-16" };

const VERTEX: Routes = {
  // Vertex has no list of the models that a project may use.
  api: { queryModels: async () => [] },
  generate: (body, model) => ({
    path: `models/${pathSegment(model)}:${body.stream ? "streamRawPredict" : "rawPredict"}`,
    body: { ...VERTEX_VERSION, ...body, model: undefined },
  }),
  count: (body) => ({
    path: "models/count-tokens:rawPredict",
    body: { ...VERTEX_VERSION, ...body },
  }),
};

export function routesAt(root: URL): Routes {
  return isVertex(root) ? VERTEX : ANTHROPIC;
}
