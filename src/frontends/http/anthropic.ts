import type { IncomingHttpHeaders } from "node:http";
import { readOverflowCounts } from "../../backends/failures/overflow-counts.ts";
import type { ApiError } from "../../protocol/errors.ts";
import type { Conventions } from "../frontend.ts";
import { OPENAI_CONVENTIONS } from "./openai.ts";
import { type FieldNames, renameFields } from "./rename-fields.ts";

const ERROR_TYPES = new Map([
  [401, "authentication_error"],
  [402, "billing_error"],
  [403, "permission_error"],
  [404, "not_found_error"],
  [413, "request_too_large"],
  [429, "rate_limit_error"],
  [500, "api_error"],
  [504, "timeout_error"],
  [529, "overloaded_error"],
]);

/** Anthropic's statuses for those of ours that it does not use. */
const STATUSES = new Map([
  [415, 400],
  [502, 500],
  [503, 529],
]);

const FIELD_NAMES: FieldNames = new Map([
  ["input", "messages"],
  ["instructions", "system"],
  ["max_output_tokens", "max_tokens"],
  ["text.format", "output_config.format"],
  ["reasoning.effort", "output_config.effort"],
  ["parallel_tool_calls", "tool_choice.disable_parallel_tool_use"],
]);

/** How Anthropic's API carries a key and an error. */
export const ANTHROPIC_CONVENTIONS: Conventions = {
  // Claude Code sends both if a key for Anthropic is also set, and then the Bearer token is ours.
  readKey: (headers) => OPENAI_CONVENTIONS.readKey(headers) ?? headers["x-api-key"]?.toString(),
  encodeError: (error, { id }) => ({
    status: statusOf(error),
    headers: { "request-id": id },
    body: anthropicError(error, id),
  }),
};

/** For the routes that the clients of both vendors ask, such as `/v1/models`. */
export const EITHER_CONVENTIONS: Conventions = {
  readKey: ANTHROPIC_CONVENTIONS.readKey,
  encodeError(error, request) {
    const isAnthropic = isAnthropicClient(request.headers) || /^\/v1\/messages\b/.test(request.url);
    return (isAnthropic ? ANTHROPIC_CONVENTIONS : OPENAI_CONVENTIONS).encodeError(error, request);
  },
};

export function isAnthropicClient(headers: IncomingHttpHeaders): boolean {
  return "anthropic-version" in headers || ("x-api-key" in headers && !headers.authorization);
}

/** An error as Anthropic writes it, both in a body and in a stream. */
export function anthropicError(error: ApiError, requestId: string) {
  const type = ERROR_TYPES.get(statusOf(error)) ?? "invalid_request_error";
  // The SDKs' tool runner asks for a thread, and goes on without one when it reads this code.
  const isThread = error.kind === "unsupportedParameter" && error.body.param === "thread";
  const details = isThread ? { error_code: "thread_unsupported_request" } : undefined;
  const body = { type, message: messageFor(error), details };
  return { type: "error", error: body, request_id: requestId };
}

function statusOf({ status, body }: ApiError): number {
  return body.code === "insufficient_quota" ? 402 : (STATUSES.get(status) ?? status);
}

function messageFor(error: ApiError): string {
  const { message } = renameFields(error.body, FIELD_NAMES);
  if (error.kind !== "contextOverflow") return message;

  // Agents compact their history when they read these words, and Claude Code reads the numbers too.
  const counts = readOverflowCounts(message);
  const numbers = counts ? `: ${counts.prompt} tokens > ${counts.window} maximum` : "";
  return `prompt is too long${numbers}. ${message}`;
}
