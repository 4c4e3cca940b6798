import { ApiError, type ErrorDetails, type ErrorKind } from "../../protocol/errors.ts";

/**
 * - `unreachable`: it could not be connected to, or hung up without a word.
 * - `dropped`: its connection broke after it had taken the request.
 * - `failed`: it answered with a 5xx, or ended its reply too soon.
 * - `silent`: it let a time-out pass.
 * - `busy`: it answered 429.
 * - `unfit`: it lacks the route or the model, or does not take our key.
 */
export type Trouble = "unreachable" | "dropped" | "failed" | "silent" | "busy" | "unfit";

/** A failure that lies with a worker and not with the request, so that another may do better. */
export class WorkerFault extends ApiError {
  readonly trouble: Trouble;

  constructor(trouble: Trouble, kind: ErrorKind, message: string, details?: ErrorDetails) {
    super(kind, message, details);
    this.trouble = trouble;
  }
}
