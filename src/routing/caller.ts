import { keyHeader } from "../backends/upstream.ts";
import { hideSecret } from "../base/redact.ts";
import { ApiError } from "../protocol/errors.ts";
import type { ForwardedHeaders } from "../turn/backend.ts";
import type { Pool } from "./pool.ts";

/** Whose request it is, and what it passes on to the upstreams. */
export interface Caller {
  tenant: string;
  /** `traceparent` and `tracestate`. */
  trace: ForwardedHeaders;
  /** The client's own key, when it is a provider's and not one of ours. */
  key?: string;
}

export function headersFor({ plan }: Pool, { trace, key }: Caller): ForwardedHeaders {
  return plan.clientKeyHeader && key
    ? { ...trace, ...keyHeader(plan.clientKeyHeader, key) }
    : trace;
}

/** An upstream may quote the client's key in an error, which would then be logged and stored. */
export function withoutKey({ key }: Caller, text: string): string {
  return key ? hideSecret(text, key) : text;
}

export function hidingKey<Result>(caller: Caller, work: Promise<Result>): Promise<Result> {
  if (!caller.key) return work;

  return work.catch((error: unknown) => {
    if (!(error instanceof ApiError)) throw error;
    const { kind, retryAfter, body } = error;
    const [code, param] = [body.code, body.param].map((text) =>
      text ? withoutKey(caller, text) : undefined,
    );
    throw new ApiError(kind, withoutKey(caller, body.message), { code, param, retryAfter });
  });
}
