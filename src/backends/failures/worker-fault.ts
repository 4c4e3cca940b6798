import { ApiError, type ErrorDetails, type ErrorKind } from "../../protocol/errors.ts";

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
export type Trouble =
  "unreachable" | "dropped" | "failed" | "silent" | "busy" | "unpaid" | "too_large" | "unfit";

export interface FaultDetails extends ErrorDetails {
  /** How long the worker asked to be left alone. */
  retryMs?: number;
}

/** A failure that lies with a worker and not with the request, so that another may do better. */
export class WorkerFault extends ApiError {
  readonly trouble: Trouble;
  readonly retryMs: number;

  constructor(trouble: Trouble, kind: ErrorKind, message: string, details: FaultDetails = {}) {
    const { retryMs } = details;
    const retryAfter = retryMs === undefined ? undefined : String(Math.ceil(retryMs / 1000));
    super(kind, message, { ...details, retryAfter });
    this.retryMs = retryMs ?? 0;
    this.trouble = trouble;
  }
}
