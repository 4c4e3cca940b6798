import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import type { ByteSink } from "../backends/http/exchange.ts";
import { parseOrRefuse } from "../protocol/parse.ts";
import { modelName, unsupported } from "../protocol/request.ts";
import { affinityOfRelayed } from "../routing/affinity.ts";
import { runModelRequest } from "./model-request.ts";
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

  return runModelRequest(
    request,
    reply,
    { model: body.model, services },
    async (dispatch, signal) => {
      const client = new RawReply(reply, services.pacing.stallMs);
      let contentType = "application/json";

      // The status waits for the first byte, so that a worker that dies before it can be replaced.
      const sink: ByteSink = {
        isDone: false,
        isWhole: false,
        write(chunk) {
          if (!client.hasBegun) client.begin(contentType);
          client.write(chunk);
        },
        end: () => client.end(),
      };

      await dispatch.run({
        affinity: () => affinityOfRelayed(body),
        mayRetry: () => !client.hasBegun,
        async attempt({ connection: { http } }, { name, model }, headers) {
          if (!http) throw unsupported("model", `Upstream '${name}' serves only /v1/responses.`);
          await http.relay(
            path,
            { ...body, model },
            {
              signal,
              headers,
              sink,
              reply: {
                backlog: () => client.backlog(),
                accepted(answer) {
                  contentType = String(answer["content-type"] ?? contentType);
                },
              },
            },
          );
        },
      });
      return reply;
    },
  );
}
