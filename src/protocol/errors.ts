/**
 * Every error that a client can see. A test holds docs/errors.md to this table.
 *
 * Faults on our side or the upstream's share the code `server_error`: it is the one that
 * OpenAI's schema allows in a failed response. The status and the message tell them apart.
 */
export const ERROR_CATALOGUE = {
  invalidJson: { status: 400, code: "invalid_json" },
  missingParameter: { status: 400, code: "missing_required_parameter" },
  invalidType: { status: 400, code: "invalid_type" },
  invalidValue: { status: 400, code: "invalid_value" },
  unsupportedParameter: { status: 400, code: "unsupported_parameter" },
  exclusiveParameters: { status: 400, code: "mutually_exclusive_parameters" },
  inconsistentItems: { status: 400, code: null },
  itemInConversation: { status: 400, code: "item_already_in_conversation" },
  malformedRequest: { status: 400, code: null },
  previousResponseNotFound: { status: 400, code: "previous_response_not_found" },
  conversationLocked: { status: 400, code: "conversation_locked" },
  keyReused: { status: 400, code: "idempotency_key_reused" },
  limitExceeded: { status: 400, code: "limit_exceeded" },
  storageQuota: { status: 400, code: "storage_quota_exceeded" },
  storeExpired: { status: 400, code: "vector_store_expired" },
  contextOverflow: { status: 400, code: "context_length_exceeded" },
  upstreamRefused: { status: 400, code: "invalid_prompt" },
  socketTooOld: { status: 400, code: "websocket_connection_limit_reached" },
  invalidKey: { status: 401, code: "invalid_api_key" },
  adminOnly: { status: 403, code: "admin_key_required" },
  foreignSite: { status: 403, code: "foreign_origin" },
  notFound: { status: 404, code: null },
  unknownRoute: { status: 404, code: "unknown_url" },
  modelNotFound: { status: 404, code: "model_not_found" },
  bodyTooLarge: { status: 413, code: "request_too_large" },
  unsupportedMedia: { status: 415, code: "unsupported_media_type" },
  socketQueueFull: { status: 429, code: "websocket_queue_full" },
  tenantLimit: { status: 429, code: "rate_limit_exceeded" },
  upstreamRateLimit: { status: 429, code: "rate_limit_exceeded" },
  internal: { status: 500, code: "server_error" },
  upstreamFailed: { status: 502, code: "server_error" },
  streamMismatch: { status: 502, code: "upstream_stream_mismatch" },
  invalidToolCall: { status: 502, code: "invalid_tool_call" },
  toolChoiceViolated: { status: 502, code: "tool_choice_violated" },
  formatViolated: { status: 502, code: "text_format_violated" },
  emptyReply: { status: 502, code: "empty_reply" },
  noneHealthy: { status: 503, code: "server_error" },
  overloaded: { status: 503, code: "server_error" },
  storageFailed: { status: 503, code: "server_error" },
  stopping: { status: 503, code: "server_error" },
  upstreamTimeout: { status: 504, code: "server_error" },
} as const;

export type ErrorKind = keyof typeof ERROR_CATALOGUE;

export interface ErrorBody {
  type: string;
  code: string | null;
  param: string | null;
  message: string;
}

export interface ErrorDetails {
  param?: string | null;
  /** An upstream's own code, which replaces the catalogue's. */
  code?: string;
  retryAfter?: string;
  cause?: unknown;
}

export class ApiError extends Error {
  readonly kind: ErrorKind;
  readonly status: number;
  readonly body: ErrorBody;
  readonly retryAfter: string | undefined;

  constructor(kind: ErrorKind, message: string, details: ErrorDetails = {}) {
    super(message, { cause: details.cause });
    const { status, code } = ERROR_CATALOGUE[kind];

    this.kind = kind;
    this.status = status;
    this.retryAfter = details.retryAfter;
    this.body = {
      type: errorType(status),
      code: details.code ?? code,
      param: details.param ?? null,
      message,
    };
  }
}

function errorType(status: number): string {
  if (status === 429) return "rate_limit_error";
  return status < 500 ? "invalid_request_error" : "server_error";
}

/** Anything thrown that is no `ApiError` is an internal error, whose details go only to the log. */
export function toApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  return new ApiError("internal", "Callsign met an internal error. Its log has the details.", {
    cause: error,
  });
}

export function notFound(what: string, id: string, param: string | null = null): ApiError {
  return new ApiError("notFound", `${what} with id ${quote(id)} not found.`, { param });
}

/** A refusal that says nothing against the request, which may succeed a moment later. */
export function overloaded(problem: string): ApiError {
  return new ApiError("overloaded", `Callsign is overloaded, and ${problem}. Try again in 1 s.`, {
    retryAfter: "1",
  });
}

export function messageOf(error: unknown): string {
  // When a host has several addresses, Node reports each one's failure under an empty message.
  if (error instanceof AggregateError && error.message === "") return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Shows a value in a message, cut so that a huge value cannot make a huge error. */
export function quote(value: string, limit = 120): string {
  const shown = value.length > limit ? `${value.slice(0, limit)}…` : value;
  // Strict JSON parsers refuse half of a surrogate pair, and the cut may leave one.
  return `'${shown.replace(/\p{Cs}/gu, "\ufffd")}'`;
}
