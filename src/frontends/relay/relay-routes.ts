import type { FastifyReply, FastifyRequest } from "fastify";
import * as z from "zod";
import type { UpstreamErrors } from "../../backends/failures/upstream-errors.ts";
import type { RelayOptions } from "../../backends/http/worker-client.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { modelName, unsupported } from "../../protocol/request.ts";
import type { Frontend, FrontendDependencies } from "../frontend.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { RawReply } from "../http/raw-reply.ts";
import { withRequestContext } from "../http/request-context.ts";

const PATHS = ["chat/completions", "completions", "embeddings"];

const relayedBody = z.looseObject({ model: modelName });

type RelayDependencies = Pick<FrontendDependencies, "gateway" | "limits" | "timings">;

/**
 * Relays OpenAI's stateless routes to a worker unchanged, so that clients need only one base URL.
 */
export function relayFrontend(dependencies: RelayDependencies): Frontend {
  return {
    ...OPENAI_CONVENTIONS,
    addRoutes(api) {
      for (const path of PATHS) {
        api.post(`/${path}`, (request, reply) => relay(path, request, reply, dependencies));
      }
    },
  };
}

function relay(
  path: string,
  request: FastifyRequest,
  reply: FastifyReply,
  { gateway, limits, timings }: RelayDependencies,
) {
  const body = parseOrRefuse(relayedBody, request.body);
  const client = new RawReply(reply, timings.stallMs);

  return withRequestContext(request, reply, (context) =>
    gateway.relay(body.model, context, {
      prompt: { relayedBody: body },
      canRetry: () => !client.hasBegun,
      async attempt({ http, route: { name, model }, headers, abortIfWorkerDies, outputStarted }) {
        if (!http) throw unsupported("model", `Upstream '${name}' serves only /v1/responses.`);

        const signal = abortIfWorkerDies(context.controller.signal);
        const bufferBytes = body.stream === true ? 0 : limits.upstream_frame_bytes;
        const forwarding = forwardTo(client, { bufferBytes, outputStarted, errors: http.errors });
        await http.relay(path, { ...body, model }, { signal, headers, ...forwarding });
      },
    }),
  );
}

interface ForwardOptions {
  /**
   * How many bytes are buffered before the reply begins. Until then, failover is still possible.
   */
  bufferBytes: number;
  outputStarted(): void;
  errors: UpstreamErrors;
}

function forwardTo(
  client: RawReply,
  { bufferBytes, outputStarted, errors }: ForwardOptions,
): Pick<RelayOptions, "reply" | "sink"> {
  let contentType = "application/json";
  const buffered: Buffer[] = [];
  let length = 0;

  function flush(): void {
    if (!client.hasBegun) client.begin(contentType);
    for (const chunk of buffered.splice(0)) client.write(chunk);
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
        outputStarted();
        buffered.push(chunk);
        length += chunk.length;
        if (length > bufferBytes) flush();
      },
      end() {
        if (length === 0) throw errors.cutShort("answered with an empty body.");
        flush();
        client.end();
      },
    },
  };
}
