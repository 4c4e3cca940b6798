import { isJsonObject } from "../base/json.ts";
import type { StreamEvent } from "./events.ts";
import { isLifecycleEvent } from "./events.ts";
import type { ResponseObject } from "./response.ts";

export type WireEvent = { type: string; sequence_number: number; delta?: unknown };

/** Converts responses, items and events for the wire. Inside and in storage they are OpenAI's. */
export interface Dialect {
  response(response: ResponseObject): object;
  item(item: unknown): unknown;
  event(event: StreamEvent): WireEvent;
}

const OPEN_RESPONSES_EVENTS = new Map([
  ["response.reasoning_text.delta", "response.reasoning.delta"],
  ["response.reasoning_text.done", "response.reasoning.done"],
  // An event that Open Responses does not define must carry its vendor's prefix.
  ["keepalive", "callsign:keepalive"],
]);

/**
 * Open Responses requires a status on every item. OpenAI omits it on some, such as a compaction.
 */
function withStatus(item: unknown, status = "completed"): unknown {
  return isJsonObject(item) ? { status, ...item } : item;
}

function toOpenResponses(response: ResponseObject): object {
  const output = response.output.map((item) => withStatus(item));
  const { format } = response.text;
  if (format.type !== "json_schema") return { ...response, output };

  // Open Responses requires a description, and allows only null for the schema.
  const echoed = { ...format, description: format.description ?? null, schema: null };
  return { ...response, output, text: { ...response.text, format: echoed } };
}

export const DIALECT_NAMES = ["openai", "open-responses"] as const;

export const DIALECTS: Record<(typeof DIALECT_NAMES)[number], Dialect> = {
  openai: { response: (response) => response, item: (item) => item, event: (event) => event },
  "open-responses": {
    response: toOpenResponses,
    item: withStatus,
    event(event) {
      const type = OPEN_RESPONSES_EVENTS.get(event.type) ?? event.type;
      if (isLifecycleEvent(event)) return { ...event, response: toOpenResponses(event.response) };
      if (!("item" in event)) return { ...event, type };
      const status = event.type.endsWith(".added") ? "in_progress" : "completed";
      return { ...event, item: withStatus(event.item, status) };
    },
  },
};
