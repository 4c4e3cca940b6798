import type { ServerResponse } from "node:http";
import type { FastifyBaseLogger, FastifyReply, FastifyRequest } from "fastify";
import { toApiError } from "../../protocol/errors.ts";
import type { Caller } from "../../routing/caller.ts";
import { logError } from "../../telemetry/event-log.ts";
import type { MemoryAccount } from "../../turn/memory.ts";

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}(-[!-~]{1,200})?$/;
const TRACESTATE = /^[ -~]{1,512}$/;

const SESSION_HEADER = "x-claude-code-session-id";

/** Who a key belongs to. */
export interface Identity {
  tenant: string;
  admin: boolean;
  /** The client's key, if it is a provider's key that is forwarded to the upstream. */
  providerKey?: string;
}

/** What the gateway knows of a request, whatever its transport. */
export interface RequestContext {
  tenant: string;
  requestId: string;
  caller: Caller;
  memory: MemoryAccount;
  log: FastifyBaseLogger;
  /** Aborted to cancel the request, or aborted with an `ApiError` to fail it. */
  controller: AbortController;
  /** Receives the model and the last upstream and worker, for the log line of a refusal. */
  onRouted?(logFields: object): void;
}

/**
 * Calls `answer`, which sends the reply, with a context that is aborted if the client disconnects.
 */
export async function withRequestContext(
  request: FastifyRequest,
  reply: FastifyReply,
  answer: (context: RequestContext) => Promise<unknown>,
): Promise<FastifyReply> {
  let logFields: object | undefined;
  const context = contextOf(request, abortOnDisconnect(reply.raw), (fields) => {
    logFields = fields;
  });
  const { signal } = context.controller;

  await answer(context).catch((cause: unknown) => {
    const error = signal.aborted ? signal.reason : cause;
    const { headersSent, destroyed } = reply.raw;
    request.log = request.log.child({ tenant: context.tenant, ...logFields });
    if (!headersSent && !destroyed) throw error;

    // It is too late for an error status, so cut the connection and do not leave the client
    // waiting.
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
    memory: request.memory,
    log: request.log,
    controller,
    onRouted,
  };
}

export function callerOf({ headers, identity }: FastifyRequest): Caller {
  const { traceparent, tracestate } = headers;
  const trace: Caller["trace"] = {};

  // Drop malformed trace headers, since an upstream could refuse the whole request over them.
  if (typeof traceparent === "string" && TRACEPARENT.test(traceparent)) {
    trace.traceparent = traceparent;
    if (typeof tracestate === "string" && TRACESTATE.test(tracestate))
      trace.tracestate = tracestate;
  }
  const sessionId = headers[SESSION_HEADER]?.toString();
  return { tenant: identity.tenant, trace, key: identity.providerKey, sessionId };
}

/** Returns a controller that aborts if the client disconnects before its reply has ended. */
function abortOnDisconnect(response: ServerResponse): AbortController {
  const controller = new AbortController();
  if (response.destroyed) controller.abort();
  response.once("close", () => {
    if (!response.writableEnded) controller.abort();
  });
  return controller;
}
