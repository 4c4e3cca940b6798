import { ApiError, type ErrorDetails, type ErrorKind } from "../../protocol/errors.ts";
import type { RetryDelay } from "./retry-after.ts";

/**
 * - `unreachable`: it could not be connected to, or hung up without a word.
 * - `dropped`: its connection broke after it had taken the request.
 * - `failed`: it answered with a 5xx, or ended its reply too soon.
 * - `silent`: it let a time-out pass.
 * - `busy`: it has too many requests.
 * - `unpaid`: the account behind the key has no credit left.
 * - `too_large`: the request alone is more than the account may send in a minute.
 * - `unfit`: it lacks the route or the model, or does not take our key.
 */
export type FailureKind =
  "unreachable" | "dropped" | "failed" | "silent" | "busy" | "unpaid" | "too_large" | "unfit";

export interface FaultDetails extends ErrorDetails {
  retryDelay?: RetryDelay;
}

/** A failure that lies with a worker and not with the request, so that another may do better. */
export class WorkerFault extends ApiError {
  readonly trouble: FailureKind;
  readonly retryMs: number;

  constructor(trouble: FailureKind, kind: ErrorKind, message: string, details: FaultDetails = {}) {
    super(kind, message, { ...details, retryAfter: details.retryDelay?.header });
    this.retryMs = details.retryDelay?.ms ?? 0;
    this.trouble = trouble;
  }
}
