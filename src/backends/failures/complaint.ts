import { isJsonObject, type JsonObject } from "../../protocol/json.ts";

/** A message may quote a whole request, and is searched with patterns. Its start says enough. */
const MAX_LENGTH = 2000;

/** What an upstream says is wrong. */
export interface Complaint {
  message: string;
  code?: string;
  type?: string;
  param?: string;
  /** An HTTP status given inside the body, as errors in the middle of a stream have. */
  status?: number;
}

/** Errors come nested or flat, as text, as FastAPI's `detail`, and from Gemini in an array. */
export function readComplaint(body: unknown): Complaint {
  const outer: unknown = Array.isArray(body) ? body[0] : body;
  if (!isJsonObject(outer)) return { message: textOf(outer ?? "") || "(no message)" };

  const error = isJsonObject(outer.error) ? outer.error : outer;
  const said = error.message ?? error.detail ?? error.error ?? error;
  return {
    message: textOf(said),
    code: textField(error, "code"),
    type: textField(error, "type"),
    param: textField(error, "param"),
    status: [error.status_code, error.code, error.status].find(isErrorStatus),
  };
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
