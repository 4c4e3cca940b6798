import { isJsonObject, JsonNesting, type JsonObject, parseJson } from "../../base/json.ts";
import type { RetryDelay } from "./worker-error.ts";

/**
 * An error message may quote a whole request, so only its start is kept and searched by patterns.
 */
const MAX_LENGTH = 2000;

/**
 * A nested error body that is deeper than this is read as text, because it could not be serialized
 * again.
 */
const MAX_RAW_DEPTH = 32;

/** An error as the upstream reported it, before Callsign classifies it. */
export interface ReportedError {
  message: string;
  code?: string;
  type?: string;
  param?: string;
  /** An HTTP status given inside the body, as errors in the middle of a stream have. */
  status?: number;
  /** The body says that the key is wrong, whatever the status. */
  isBadKey?: boolean;
  /** The body says that the account has no credit, whatever the status. */
  isUnpaid?: boolean;
  /** A wait that the body asks for. A `Retry-After` header outranks it. */
  retryDelay?: RetryDelay;
}

/**
 * Reads an error body of any shape: nested, flat, plain text, FastAPI's `detail`, or Gemini's
 * array.
 */
export function readReportedError(body: unknown, depth = 0): ReportedError {
  const outer: unknown = Array.isArray(body) ? body[0] : body;
  if (!isJsonObject(outer)) return { message: textOf(outer ?? "") || "(no message)" };

  const error = isJsonObject(outer.error) ? outer.error : outer;
  const message = error.message ?? error.detail ?? error.error ?? error;
  const cause = depth === 0 ? causeOf(error) : undefined;
  return {
    message: textOf(cause ? `${textOf(message)}: ${cause.message}` : message),
    code: textField(error, "code") ?? cause?.code,
    type: textField(error, "type") ?? cause?.type,
    param: textField(error, "param") ?? cause?.param,
    status: [error.status_code, error.code, error.status].find(isErrorStatus),
  };
}

/**
 * Reads the provider's own error from OpenRouter's, whose message is only "Provider returned
 * error".
 */
function causeOf({ metadata }: JsonObject): ReportedError | undefined {
  const raw = isJsonObject(metadata) ? metadata.raw : undefined;
  if (!raw) return undefined;
  const isShallow = typeof raw === "string" && new JsonNesting().feed(raw).deepest <= MAX_RAW_DEPTH;
  return readReportedError((isShallow && parseJson(raw)) || raw, 1);
}

function textOf(message: unknown): string {
  return (typeof message === "string" ? message : JSON.stringify(message))
    .trim()
    .slice(0, MAX_LENGTH);
}

function textField(object: JsonObject, field: string): string | undefined {
  const value = object[field];
  return typeof value === "string" && value !== "" && value.length <= 200 ? value : undefined;
}

function isErrorStatus(value: unknown): value is number {
  return typeof value === "number" && value >= 400 && value < 600;
}
