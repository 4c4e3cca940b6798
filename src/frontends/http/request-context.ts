import type { ServerResponse } from "node:http";
import type { FastifyBaseLogger, FastifyReply, FastifyRequest } from "fastify";
import { toApiError } from "../../protocol/errors.ts";
import type { Caller } from "../../routing/caller.ts";
import { logError } from "../../telemetry/event-log.ts";

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}(-[!-~]{1,200})?$/;
const TRACESTATE = /^[ -~]{1,512}$/;

/** Who a key belongs to. */
export interface Identity {
  tenant: string;
  admin: boolean;
  /** The client's key, when it is one that an upstream is to get. */
  providerKey?: string;
}

/** What the gateway knows of a request, whatever its transport. */
export interface RequestContext {
  tenant: string;
  requestId: string;
  caller: Caller;
  log: FastifyBaseLogger;
  /** Aborted when it is no longer wanted, or with an `ApiError` to fail it. */
  controller: AbortController;
  /** Receives the model and the last upstream and worker, for the log line of a refusal. */
  onRouted?(logFields: object): void;
}

/** Answers an HTTP request that lasts only as long as its client waits. `answer` sends the reply. */
export async function whileAwaited(
  request: FastifyRequest,
  reply: FastifyReply,
  answer: (context: RequestContext) => Promise<unknown>,
): Promise<FastifyReply> {
  let logFields: object | undefined;
  const context = contextOf(request, abortOnLeaving(reply.raw), (fields) => {
    logFields = fields;
  });
  const { signal } = context.controller;

  await answer(context).catch((cause: unknown) => {
    const error = signal.aborted ? signal.reason : cause;
    const { headersSent, destroyed } = reply.raw;
    request.log = request.log.child({ tenant: context.tenant, ...logFields });
    if (!headersSent && !destroyed) throw error;

    // A reply that can be neither refused nor ended properly must at least not hang.
    if (!destroyed) logError(request.log, toApiError(error), {});
    reply.hijack().raw.destroy();
  });
  return reply;
}

export function contextOf(
  request: FastifyRequest,
  controller: AbortController,
  onRouted?: RequestContext["onRouted"],
): RequestContext {
  return {
    tenant: request.identity.tenant,
    requestId: request.id,
    caller: callerOf(request),
    log: request.log,
    controller,
    onRouted,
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

/** A controller that aborts when the client leaves before its reply has ended. */
function abortOnLeaving(response: ServerResponse): AbortController {
  const controller = new AbortController();
  if (response.destroyed) controller.abort();
  response.once("close", () => {
    if (!response.writableEnded) controller.abort();
  });
  return controller;
}
