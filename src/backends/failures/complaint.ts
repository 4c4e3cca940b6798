import { isJsonObject, JsonNesting, type JsonObject, parseJson } from "../../base/json.ts";

/** A message may quote a whole request, and is searched with patterns. Its start says enough. */
const MAX_LENGTH = 2000;

/** Deeper JSON could not be written out again, and is read as text. */
const MAX_RAW_DEPTH = 32;

/** What an upstream says is wrong. */
export interface ReportedError {
  message: string;
  code?: string;
  type?: string;
  param?: string;
  /** An HTTP status given inside the body, as errors in the middle of a stream have. */
  status?: number;
}

/** Errors come nested or flat, as text, as FastAPI's `detail`, and from Gemini in an array. */
export function readComplaint(body: unknown, depth = 0): ReportedError {
  const outer: unknown = Array.isArray(body) ? body[0] : body;
  if (!isJsonObject(outer)) return { message: textOf(outer ?? "") || "(no message)" };

  const error = isJsonObject(outer.error) ? outer.error : outer;
  const said = error.message ?? error.detail ?? error.error ?? error;
  const cause = depth === 0 ? causeOf(error) : undefined;
  return {
    message: textOf(cause ? `${textOf(said)}: ${cause.message}` : said),
    code: textField(error, "code") ?? cause?.code,
    type: textField(error, "type") ?? cause?.type,
    param: textField(error, "param") ?? cause?.param,
    status: [error.status_code, error.code, error.status].find(isErrorStatus),
  };
}

/** OpenRouter says only "Provider returned error", and keeps that provider's body beside it. */
function causeOf({ metadata }: JsonObject): ReportedError | undefined {
  const raw = isJsonObject(metadata) ? metadata.raw : undefined;
  if (!raw) return undefined;
  const isShallow = typeof raw === "string" && new JsonNesting().feed(raw).deepest <= MAX_RAW_DEPTH;
  return readComplaint((isShallow && parseJson(raw)) || raw, 1);
}

function textOf(said: unknown): string {
  return (typeof said === "string" ? said : JSON.stringify(said)).trim().slice(0, MAX_LENGTH);
}

function textField(object: JsonObject, field: string): string | undefined {
  const value = object[field];
  return typeof value === "string" && value !== "" && value.length <= 200 ? value : undefined;
}

function isErrorStatus(value: unknown): value is number {
  return typeof value === "number" && value >= 400 && value < 600;
}
