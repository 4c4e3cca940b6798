import type { ApiError } from "../../protocol/errors.ts";
import { RetryableError } from "../../turn/backend.ts";
import type { ReportedError } from "../failures/reported-error.ts";

/**
 * How OpenAI answers a request for encrypted reasoning when the model does not reason. It is
 * matched from the start of the message, because other refusals quote whatever a client sent.
 */
const NO_ENCRYPTED_REASONING = /^Encrypted content is not supported/;

/** The model has no encrypted reasoning. The run loop retries, and the backend stops asking. */
export class NoEncryptedReasoningError extends RetryableError {
  constructor({ kind, message, body }: ApiError) {
    super("drop_native_state", kind, message, { code: body.code ?? undefined, param: body.param });
  }
}

export function classifyError({ message }: ReportedError, httpStatus: number, general: ApiError) {
  const isMatch = httpStatus === 400 && NO_ENCRYPTED_REASONING.test(message);
  return isMatch ? new NoEncryptedReasoningError(general) : undefined;
}
