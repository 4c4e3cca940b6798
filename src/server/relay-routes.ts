import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { Relaying } from "../backends/http/worker-client.ts";
import { parseOrRefuse } from "../protocol/parse.ts";
import { modelName, unsupported } from "../protocol/request.ts";
import { affinityOfRelayed } from "../routing/affinity.ts";
import { whileAwaited, withModel } from "./model-request.ts";
import { RawReply } from "./raw-reply.ts";
import type { Services } from "./services.ts";

const PATHS = ["chat/completions", "completions", "embeddings"];

const relayedBody = z.looseObject({ model: modelName });

/** The stateless routes, which go to a worker as they are, so that clients need one base URL. */
export function addRelayRoutes(api: FastifyInstance, services: Services): void {
  for (const path of PATHS) {
    api.post(`/${path}`, (request, reply) => relay(path, request, reply, services));
  }
}

function relay(path: string, request: FastifyRequest, reply: FastifyReply, services: Services) {
  const body = parseOrRefuse(relayedBody, request.body);
  const client = new RawReply(reply, services.pacing.stallMs);

  return whileAwaited(request, reply, (asker) =>
    withModel(body.model, asker, services, (dispatch) =>
      dispatch.run({
        affinity: () => affinityOfRelayed(body),
        mayRetry: () => !client.hasBegun,
        async attempt({ connection: { http } }, { name, model }, headers) {
          if (!http) throw unsupported("model", `Upstream '${name}' serves only /v1/responses.`);
          const { signal } = asker.controller;
          await http.relay(path, { ...body, model }, { signal, headers, ...passingTo(client) });
        },
      }),
    ),
  );
}

/** The status waits for the first byte, so that a worker that dies before it can be replaced. */
function passingTo(client: RawReply): Pick<Relaying, "reply" | "sink"> {
  let contentType = "application/json";

  return {
    reply: {
      backlog: () => client.backlog(),
      accepted(headers) {
        contentType = String(headers["content-type"] ?? contentType);
      },
    },
    sink: {
      isDone: false,
      isWhole: false,
      write(chunk) {
        if (!client.hasBegun) client.begin(contentType);
        client.write(chunk);
      },
      end: () => client.end(),
    },
  };
}
