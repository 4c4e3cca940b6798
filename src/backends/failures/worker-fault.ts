import { ApiError, type ErrorDetails, type ErrorKind } from "../../protocol/errors.ts";

/**
 * - `unreachable`: it could not be connected to, or hung up without a word.
 * - `failed`: it answered with a 5xx, or broke off its reply.
 * - `silent`: it let a time-out pass.
 * - `busy`: it answered 429.
 */
export type Trouble = "unreachable" | "failed" | "silent" | "busy";

const KINDS: Record<Trouble, ErrorKind> = {
  unreachable: "upstreamFailed",
  failed: "upstreamFailed",
  silent: "upstreamTimeout",
  busy: "upstreamRateLimit",
};

/** A failure that lies with a worker and not with the request, so that another may do better. */
export class WorkerFault extends ApiError {
  readonly trouble: Trouble;

  constructor(trouble: Trouble, message: string, details?: ErrorDetails) {
    super(KINDS[trouble], message, details);
    this.trouble = trouble;
  }
}
