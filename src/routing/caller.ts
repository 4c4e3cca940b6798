import { keyHeader } from "../backends/upstream.ts";
import { redactSecret } from "../base/redact.ts";
import { ApiError } from "../protocol/errors.ts";
import type { ForwardedHeaders } from "../turn/backend.ts";
import type { Pool } from "./pool.ts";

/** The tenant that a request belongs to, and what is forwarded from it to the upstreams. */
export interface Caller {
  tenant: string;
  /** The request's `traceparent` and `tracestate` headers. */
  trace: ForwardedHeaders;
  /** The client's own key, when it is a provider's and not one of ours. */
  key?: string;
  /** The id of the client's session, from a header. It routes as a `prompt_cache_key` does. */
  sessionId?: string;
}

export function headersFor({ plan }: Pool, { trace, key }: Caller): ForwardedHeaders {
  return plan.clientKeyHeader && key
    ? { ...trace, ...keyHeader(plan.clientKeyHeader, key) }
    : trace;
}

/** Redacts the client's key. An upstream may quote it in an error, which is logged and stored. */
export function redactKey({ key }: Caller, text: string): string {
  return key ? redactSecret(text, key) : text;
}

/** Redacts the client's key from any `ApiError` that `work` rejects with. */
export function redactingErrors<Result>(caller: Caller, work: Promise<Result>): Promise<Result> {
  if (!caller.key) return work;

  return work.catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    const { kind, retryAfter, body } = error;
    const [code, param] = [body.code, body.param].map((text) =>
      text ? redactKey(caller, text) : undefined,
    );
    throw new ApiError(kind, redactKey(caller, body.message), { code, param, retryAfter });
  });
}
