import type { FastifyBaseLogger, FastifyReply, FastifyRequest } from "fastify";
import { toApiError } from "../protocol/errors.ts";
import type { Caller } from "../routing/caller.ts";
import { Dispatch } from "../routing/dispatch.ts";
import { abortOnLeaving } from "./running-turns.ts";
import { logError } from "./send-error.ts";
import type { Services } from "./services.ts";

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}(-[!-~]{1,200})?$/;
const TRACESTATE = /^[ -~]{1,512}$/;

/** Whoever wants something of a model, over whatever transport. */
export interface Asker {
  tenant: string;
  requestId: string;
  caller: Caller;
  log: FastifyBaseLogger;
  /** Aborted when it is no longer wanted, or with an `ApiError` to fail it. */
  controller: AbortController;
  /** Its model and where it went last, for the log line of a refusal. */
  whereabouts?: object;
}

/**
 * Runs work that calls a model: within its tenant's limits, among the turns that a stop waits for,
 * and with its own way through the workers.
 */
export function withModel<Result>(
  model: string,
  asker: Asker,
  { turns, admission, metrics, current }: Services,
  work: (dispatch: Dispatch) => Promise<Result>,
): Promise<Result> {
  const { models, failover, limitsOf } = current;
  const { tenant, caller, controller } = asker;
  const { signal } = controller;

  return turns.run(controller, async () => {
    const targets = await models.targetsOf(model);
    const dispatch = new Dispatch(targets, { caller, signal, failover, watcher: metrics.workers });
    try {
      return await admission.run(tenant, limitsOf(tenant), signal, () => work(dispatch));
    } finally {
      metrics.activity.requestEnded(dispatch.worker);
      asker.whereabouts = { model, upstream: dispatch.route.name, worker: dispatch.worker?.label };
    }
  });
}

/** Answers an HTTP request that lasts only as long as its client waits. `answer` sends the reply. */
export async function whileAwaited(
  request: FastifyRequest,
  reply: FastifyReply,
  answer: (asker: Asker) => Promise<unknown>,
): Promise<FastifyReply> {
  const asker = askerOf(request, abortOnLeaving(reply.raw));
  const { signal } = asker.controller;

  await answer(asker).catch((cause: unknown) => {
    const error = signal.aborted ? signal.reason : cause;
    const { headersSent, destroyed } = reply.raw;
    request.log = request.log.child({ tenant: asker.tenant, ...asker.whereabouts });
    if (!headersSent && !destroyed) throw error;

    // A reply that can be neither refused nor ended properly must at least not hang.
    if (!destroyed) logError(request.log, toApiError(error), {});
    reply.hijack().raw.destroy();
  });
  return reply;
}

export function askerOf(request: FastifyRequest, controller: AbortController): Asker {
  return {
    tenant: request.identity.tenant,
    requestId: request.id,
    caller: callerOf(request),
    log: request.log,
    controller,
  };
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
  return { tenant: identity.tenant, trace, key: identity.providerKey };
}
