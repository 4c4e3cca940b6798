import type { FastifyReply, FastifyRequest } from "fastify";
import { parseCreateRequest } from "../protocol/request.ts";
import { followRun } from "./background/follow-run.ts";
import { startRun } from "./background/start-run.ts";
import { EventStream } from "./event-stream.ts";
import { whileAwaited } from "./model-request.ts";
import { sendError } from "./send-error.ts";
import { serveTurn } from "./serve-turn.ts";
import type { Services } from "./services.ts";

const OMITTED_TOOLS_HEADER = "x-callsign-omitted-tools";

/** `POST /v1/responses`: one turn, answered as JSON or as SSE. */
export function createResponse(request: FastifyRequest, reply: FastifyReply, services: Services) {
  const { limits, dialect, pacing } = services;
  const body = parseCreateRequest(request.body, limits);

  return whileAwaited(request, reply, async (asker) => {
    const toolsOmitted = (types: string | undefined) => nameOmittedTools(reply, types);

    if (body.background) {
      const queued = await startRun(body, asker, services, toolsOmitted);
      if (body.stream) await followRun({ id: queued.id, queued }, asker, reply, services);
      else reply.send(dialect.response(queued));
      return;
    }

    const stream = body.stream ? new EventStream(reply, dialect, pacing) : undefined;
    const result = await serveTurn(body, asker, services, { stream, toolsOmitted });

    if (stream) stream.end();
    // SDKs send a request again after a 429 or a 5xx, which would call its tools again.
    else if (result.error && !result.hasActed) sendError(reply, result.error);
    else reply.send(dialect.response(result.response));
  });
}

function nameOmittedTools(reply: FastifyReply, types: string | undefined): void {
  if (reply.raw.headersSent) return;
  if (types) reply.header(OMITTED_TOOLS_HEADER, types.replace(/[^ -~]/g, "?"));
  else reply.removeHeader(OMITTED_TOOLS_HEADER);
}
