import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import type { UpstreamErrors } from "../backends/failures/upstream-errors.ts";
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
        async attempt({ worker, route: { name, model }, headers, guard, heard }) {
          const { http } = worker.connection;
          if (!http) throw unsupported("model", `Upstream '${name}' serves only /v1/responses.`);

          const signal = guard(asker.controller.signal);
          const heldBytes = body.stream === true ? 0 : services.limits.upstream_frame_bytes;
          const passing = passingTo(client, { heldBytes, heard, errors: http.errors });
          await http.relay(path, { ...body, model }, { signal, headers, ...passing });
        },
      }),
    ),
  );
}

interface Manner {
  /** So much is held back, so that a worker that dies before the end can be replaced. */
  heldBytes: number;
  heard(): void;
  errors: UpstreamErrors;
}

function passingTo(
  client: RawReply,
  { heldBytes, heard, errors }: Manner,
): Pick<Relaying, "reply" | "sink"> {
  let contentType = "application/json";
  const held: Buffer[] = [];
  let length = 0;

  function pass(): void {
    if (!client.hasBegun) client.begin(contentType);
    for (const chunk of held.splice(0)) client.write(chunk);
  }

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
        heard();
        held.push(chunk);
        length += chunk.length;
        if (length > heldBytes) pass();
      },
      end() {
        if (length === 0) throw errors.cutShort("answered with an empty body.");
        pass();
        client.end();
      },
    },
  };
}
