import type { ApiError } from "../../protocol/errors.ts";
import type { LifecycleEvent, ResponseEvent } from "../../protocol/events.ts";
import { asQueued, type ResponseObject } from "../../protocol/response.ts";

export function openingEvents(response: ResponseObject): ResponseEvent[] {
  const started: LifecycleEvent = { type: "response.in_progress", response };
  if (!response.background) return [{ type: "response.created", response }, started];

  const queued = asQueued(response);
  return [
    { type: "response.created", response: queued },
    { type: "response.queued", response: queued },
    started,
  ];
}

export function terminalEvents(response: ResponseObject, error?: ApiError): ResponseEvent[] {
  if (!error) return [{ type: `response.${response.status}`, response }];

  // Some clients read the flat fields and some the nested ones.
  return [
    { ...error.body, type: "error", error: error.body },
    { type: "response.failed", response },
  ];
}

/** The fields of a response that a failure sets. */
export function failureOf(error: ApiError): Partial<ResponseObject> {
  return {
    status: "failed",
    completed_at: null,
    incomplete_details: null,
    error: { code: error.body.code ?? "server_error", message: error.message },
  };
}
