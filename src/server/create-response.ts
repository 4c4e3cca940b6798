import type { FastifyReply, FastifyRequest } from "fastify";
import { type CreateRequest, parseCreateRequest, unsupported } from "../protocol/request.ts";
import type { TurnSetting } from "../turn/plan-turn.ts";
import type { Repair } from "../turn/repairs.ts";
import { runTurn, type TurnResult } from "../turn/run-turn.ts";
import { Seal } from "../turn/seal.ts";
import { EventStream } from "./event-stream.ts";
import { runModelRequest } from "./model-request.ts";
import { logError, sendError } from "./send-error.ts";
import type { Services } from "./services.ts";

const OMITTED_TOOLS_HEADER = "x-callsign-omitted-tools";
const MAX_HEADER_LENGTH = 1000;

/** `POST /v1/responses`: one turn, answered as JSON or as SSE. */
export function createResponse(request: FastifyRequest, reply: FastifyReply, services: Services) {
  const { store, metrics, limits, unansweredCalls, dialect, pacing } = services;
  const { tenant } = request.identity;
  const startedAt = performance.now();
  const given = parseCreateRequest(request.body, limits);
  const body = services.storesResponses ? given : withoutStorage(given);

  return runModelRequest(
    request,
    reply,
    { model: body.model, services },
    async (itinerary, signal) => {
      const repairs = new Set<Repair>();
      const setting: TurnSetting = {
        itinerary,
        store: store.forTenant(tenant),
        seal: new Seal(store.sealKey, tenant),
        limits,
        unansweredCalls,
        repaired(kind) {
          repairs.add(kind);
          metrics.upstreams.repaired(itinerary.route.name, kind);
        },
      };

      let omitted: string | undefined;
      let firstOutputMs: number | undefined;
      const stream = body.stream ? new EventStream(reply, dialect, pacing) : undefined;
      const result = await runTurn(body, setting, {
        signal,
        stream,
        toolsOmitted(types) {
          omitted = types.join(", ").slice(0, MAX_HEADER_LENGTH) || undefined;
          if (!reply.raw.headersSent) nameOmittedTools(reply, omitted);
        },
        outputBegan() {
          firstOutputMs ??= performance.now() - startedAt;
        },
      });

      const upstream = itinerary.route.name;
      metrics.traffic.turnEnded(upstream, result.response, firstOutputMs);
      logTurn(request, result, {
        upstream,
        worker: itinerary.worker?.label,
        ms: Math.round(performance.now() - startedAt),
        repairs: repairs.size > 0 ? [...repairs] : undefined,
        omitted_tools: omitted,
      });

      if (stream) stream.end();
      else if (result.error) sendError(reply, result.error);
      else reply.send(dialect.response(result.response));
      return reply;
    },
  );
}

function withoutStorage(body: CreateRequest): CreateRequest {
  if (!body.conversation) return { ...body, store: false };
  throw unsupported(
    "conversation",
    "This server stores no responses. Send the history as 'input'.",
  );
}

function nameOmittedTools(reply: FastifyReply, omitted: string | undefined): void {
  if (omitted) reply.header(OMITTED_TOOLS_HEADER, omitted.replace(/[^ -~]/g, "?"));
  else reply.removeHeader(OMITTED_TOOLS_HEADER);
}

function logTurn({ log, identity }: FastifyRequest, result: TurnResult, details: object): void {
  const { response, error, unstored } = result;
  const fields = {
    response_id: response.id,
    tenant: identity.tenant,
    model: response.model,
    input_tokens: response.usage?.input_tokens,
    output_tokens: response.usage?.output_tokens,
    ...details,
  };

  if (error) logError(log, error, fields);
  else log.info(fields, `Response ${response.status}`);
  if (unstored) log.error({ response_id: response.id, err: unstored }, "Response not stored");
}
