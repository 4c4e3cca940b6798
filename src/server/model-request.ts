import type { FastifyReply, FastifyRequest } from "fastify";
import { toApiError } from "../protocol/errors.ts";
import type { Caller } from "../routing/caller.ts";
import { Dispatch } from "../routing/dispatch.ts";
import { logError } from "./send-error.ts";
import type { Services } from "./services.ts";

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}(-[!-~]{1,200})?$/;
const TRACESTATE = /^[ -~]{1,512}$/;

/**
 * Runs a request that calls a model: within its tenant's limits, among the turns that a stop waits
 * for, and with its own way through the workers.
 */
export function runModelRequest(
  request: FastifyRequest,
  reply: FastifyReply,
  { model, services }: { model: string; services: Services },
  work: (dispatch: Dispatch, signal: AbortSignal) => Promise<FastifyReply>,
): Promise<FastifyReply> {
  const { turns, admission, metrics } = services;
  const { tenant } = request.identity;
  const { models, failover, limitsOf } = services.current;

  return turns.run(reply.raw, async (signal) => {
    try {
      const targets = await models.targetsOf(model);
      const circumstances = {
        caller: callerOf(request),
        signal,
        failover,
        watcher: metrics.workers,
      };
      const dispatch = new Dispatch(targets, circumstances);
      return await admission.run(tenant, limitsOf(tenant), signal, () => work(dispatch, signal));
    } catch (error) {
      // A reply that can be neither refused nor ended properly must at least not hang.
      const hasBegun = reply.raw.headersSent;
      if (!hasBegun && !reply.raw.destroyed) throw signal.aborted ? signal.reason : error;

      if (!reply.raw.destroyed)
        logError(request.log, toApiError(signal.aborted ? signal.reason : error), { tenant });
      reply.hijack().raw.destroy();
      return reply;
    }
  });
}

export function callerOf({ headers, identity }: FastifyRequest): Caller {
  const { traceparent, tracestate } = headers;
  const trace: Caller["trace"] = {};

  // An upstream could refuse the whole request over a malformed one.
  if (typeof traceparent === "string" && TRACEPARENT.test(traceparent)) {
    trace.traceparent = traceparent;
    if (typeof tracestate === "string" && TRACESTATE.test(tracestate))
      trace.tracestate = tracestate;
  }
  return { trace, key: identity.providerKey };
}
