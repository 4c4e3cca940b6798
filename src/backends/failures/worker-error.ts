import { ApiError, type ErrorDetails, type ErrorKind } from "../../protocol/errors.ts";

/**
 * - `unreachable`: it could not be connected to, or closed the connection without answering.
 * - `dropped`: its connection broke after it had taken the request.
 * - `failed`: it answered with a 5xx, or ended its reply too soon.
 * - `silent`: it sent nothing within a time-out.
 * - `busy`: it has too many requests.
 * - `unpaid`: the account behind the key has no credit left.
 * - `too_large`: the request alone is more than the account may send in a minute.
 * - `unfit`: it lacks the route or the model, or does not take our key.
 */
export type FailureKind =
  "unreachable" | "dropped" | "failed" | "silent" | "busy" | "unpaid" | "too_large" | "unfit";

export interface WorkerErrorDetails extends ErrorDetails {
  retryDelay?: RetryDelay;
}

/** A failure of the worker and not of the request, so the request may succeed on another worker. */
export class WorkerError extends ApiError {
  readonly failureKind: FailureKind;
  readonly retryMs: number;

  constructor(
    failureKind: FailureKind,
    kind: ErrorKind,
    message: string,
    details: WorkerErrorDetails = {},
  ) {
    super(kind, message, { ...details, retryAfter: details.retryDelay?.header });
    this.retryMs = details.retryDelay?.ms ?? 0;
    this.failureKind = failureKind;
  }
}

export type ResponseHeaders = Record<string, string | string[] | undefined>;

/** How long an upstream asks Callsign to wait before the next request. */
export interface RetryDelay {
  ms: number;
  /** The `Retry-After` header to pass on to the client. */
  header: string;
}

/**
 * Reads `Retry-After`, which is seconds or a date, or `retry-after-ms`, which OpenAI and Azure may
 * send alone.
 */
export function retryDelayIn(headers: ResponseHeaders): RetryDelay | undefined {
  const given = headers["retry-after"]?.toString() ?? "";
  const delays = [numberIn(headers["retry-after-ms"]?.toString() ?? ""), numberIn(given) * 1000];
  const ms = delays.find(Number.isFinite);
  if (ms !== undefined) return { ms, header: String(Math.ceil(ms / 1000)) };

  const date = new Date(given);
  if (Number.isNaN(date.getTime())) return undefined;
  return { ms: Math.max(0, date.getTime() - Date.now()), header: date.toUTCString() };
}

function numberIn(text: string): number {
  return /^[\d.]{1,12}$/.test(text) ? Number(text) : Number.NaN;
}
