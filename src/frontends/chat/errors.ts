import { ApiError } from "../../protocol/errors.ts";
import { renameFields } from "../http/rename-fields.ts";
import type { ChatBody } from "./request/schema.ts";

const FIELD_NAMES = [
  ["input", "messages"],
  ["text.format", "response_format"],
  ["text.verbosity", "verbosity"],
  ["reasoning.effort", "reasoning_effort"],
] as const;

/** Rewrites an error of the run, so that it names the fields that this request had. */
export function inChatTerms(error: ApiError, { max_completion_tokens }: ChatBody): ApiError {
  const limit = max_completion_tokens ? "max_completion_tokens" : "max_tokens";
  const renamed = renameFields(error.body, new Map([...FIELD_NAMES, ["max_output_tokens", limit]]));

  return new ApiError(error.kind, renamed.message, {
    code: renamed.code ?? undefined,
    param: renamed.param?.replace(/^(tools\[\d+\])\.(?!function)/, "$1.function."),
    retryAfter: error.retryAfter,
    cause: error.cause,
  });
}
