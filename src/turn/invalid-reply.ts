import { ApiError, type ErrorKind, quote } from "../protocol/errors.ts";
import type { Usage } from "../protocol/response.ts";
import type { CallStart } from "./backend.ts";
import type { NativeState } from "./history/entry.ts";

const MAX_QUOTED_LENGTH = 2000;

/** What a model is shown when it is asked again. */
export type Correction =
  | { of: "calls"; calls: RejectedCall[] }
  | {
      of: "reply";
      /** What was wrong and what to do about it, addressed to the model. */
      notice: string;
      /** An answer that was held back from the client, and so is in no item of the response. */
      answer?: string;
      /** The model has answered, and the engine would enforce the format in a request without tools. */
      wasFormatWithheld?: boolean;
    };

/** One call of a rejected reply. */
export interface RejectedCall extends Pick<CallStart, "name" | "namespace"> {
  arguments: string;
  native: NativeState;
  /** What is wrong with it, as a sentence. A call without a problem was rejected with the others. */
  problem: string | undefined;
}

/** A reply that cannot be released. It fails the turn unless the model can be asked again. */
export class InvalidReplyError extends ApiError {
  /** Undefined if asking again would not help. */
  readonly correction: Correction | undefined;
  /** Set by a backend that throws this error, and so cannot report its usage in an ending. */
  usage: Usage | undefined;

  constructor(kind: ErrorKind, message: string, correction?: Correction, param?: string) {
    super(kind, message, { param });
    this.correction = correction;
  }
}

/**
 * Makes the error for a call that cannot be read. `problem` completes the sentence "The model …".
 * `written` is what the model wrote, and is quoted back to it.
 */
export function invalidReply(problem: string, written?: string): InvalidReplyError {
  const quoted = written === undefined ? "" : `: ${quote(written.trim(), MAX_QUOTED_LENGTH)}`;
  const ask = "No tool was run. Make your calls again, in the required syntax.";
  return unreleasedCall(problem, { of: "reply", notice: `You ${problem}${quoted}. ${ask}` });
}

/** `problem` completes the sentence "The model called NAME with arguments that …". */
export function invalidCall(name: string, problem: string): InvalidReplyError {
  return invalidReply(argumentsProblem(name, problem));
}

/** Completes the sentence "The model …". */
export function argumentsProblem(name: string, reason: string): string {
  return `called ${quote(name)} with arguments that ${reason}`;
}

export function unreleasedCall(problem: string, correction?: Correction): InvalidReplyError {
  const message = `The model ${problem}, so the call was not released. Try again.`;
  return new InvalidReplyError("invalidToolCall", message, correction);
}
