import type { JsonObject } from "../../base/json.ts";
import type { Limits } from "../../protocol/limits.ts";
import { BASIC_CAPABILITIES, type Backend, type ModelCall } from "../../turn/backend.ts";
import { authorizerFor } from "../cloud/authorizer.ts";
import { WorkerClient } from "../http/worker-client.ts";
import type { ConnectWorker } from "../protocol-definition.ts";
import type { Upstream } from "../upstream.ts";
import { adviseOnRefusal } from "./refusals.ts";
import { MessageReader } from "./reply/message-reader.ts";
import { continuedRequest, renderRequest } from "./request/render-request.ts";
import { runsTool } from "./request/tools.ts";
import { type Routes, routesAt } from "./routes.ts";

/** How often a turn that the upstream has paused is continued. It then ends as incomplete. */
const MAX_CONTINUATIONS = 10;

const COUNTED_FIELDS = [
  "model",
  "system",
  "messages",
  "tools",
  "tool_choice",
  "thinking",
  "output_config",
];

export async function anthropicConnector(
  upstream: Upstream,
  limits: Limits,
): Promise<ConnectWorker> {
  const authorize = await authorizerFor(upstream);

  return (url) => {
    const routes = routesAt(url);
    const client = new WorkerClient(upstream, url, limits, { ...routes.api, authorize });
    return { backend: anthropicBackend(client, routes) };
  };
}

function anthropicBackend(client: WorkerClient, routes: Routes): Backend {
  const { upstream, errors, models } = client;
  const { profile } = upstream;

  return {
    capabilities: {
      ...BASIC_CAPABILITIES,
      runsTool: (tool) => runsTool(tool, profile),
      takesStops: (stops) => stops.every((each) => each.trim() !== ""),
      toolChoice: profile.native_tool_choice,
      clientApi: profile.native_blocks ? "messages" : undefined,
    },
    listModels: (headers) => models.names(headers),
    windowOf: (model, headers) => models.windowOf(model, headers),
    checkHealth: () => client.checkHealth(),
    close: () => client.close(),

    async countTokens(call) {
      const { body: whole } = await renderRequest(call, upstream, () => {});
      const fields = COUNTED_FIELDS.map((name) => [name, whole[name]]);
      const { path, body } = routes.count(Object.fromEntries(fields));
      const headers = headersFor(call, upstream);
      const { input_tokens } = await client.postOptional(path, body, { headers });
      return typeof input_tokens === "number" ? input_tokens : undefined;
    },

    async generate(call, reply) {
      const { signal, tap } = call;
      const { body: first, describesFormat } = await renderRequest(call, upstream, reply.repaired);
      const reader = new MessageReader(call, { reply, errors, profile });
      const options = { signal, tap, reply, reader, headers: headersFor(call, upstream) };

      let next: JsonObject | undefined = first;
      for (let count = 0; next; count++) {
        const { path, body } = routes.generate(next, call.model);
        await client.post(path, body, options).catch((error: unknown) => {
          throw adviseOnRefusal(error, body);
        });
        const paused = reader.endMessage();
        next = paused && count < MAX_CONTINUATIONS ? continuedRequest(first, paused) : undefined;
      }

      const ending = reader.end();
      return describesFormat ? { ...ending, unenforcedFormat: { lastMessageOnly: true } } : ending;
    },
  };
}

/** Adds a Messages client's betas to those that the configuration names. */
function headersFor({ request, headers }: ModelCall, upstream: Upstream) {
  const given = upstream.profile.native_blocks ? request.messagesFields?.betas : undefined;
  if (!given) return headers;
  const configured = upstream.headers["anthropic-beta"];
  return { ...headers, "anthropic-beta": configured ? `${configured},${given}` : given };
}
