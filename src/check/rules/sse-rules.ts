import { deviation, fault } from "./rule.ts";

/** The rules about the SSE framing of events. */
export const SSE_RULES = {
  "sse-event-line": deviation(
    "Every frame has an event: line.",
    "Write the event's type on an event: line before its data.",
  ),
  "sse-event-name": deviation(
    "A frame's event: line equals its data's type.",
    "Take the event: line from the type, which is what the SDKs go by.",
  ),
  "sse-data-present": fault(
    "No frame has empty data.",
    'As a heartbeat, send an SSE comment, or in a Responses stream {"type":"keepalive"}.',
    "every SDK",
  ),
  "sse-data-json": fault(
    "A frame's data is JSON.",
    "Write each event whole, with a blank line after it.",
  ),
  "sse-known-lines": deviation(
    "Every line is an SSE field or a comment.",
    "Keep other text out of the stream. Clients skip it, so an error belongs in an error event.",
  ),
  "sse-blank-line": fault(
    "A blank line follows the last event.",
    "End every frame with two line feeds, the last one too.",
    "Codex, the AI SDK, openai 6 and openai for Python, which drop that event",
  ),
  "sse-done-once": deviation(
    "The body has exactly one [DONE], with a blank line after it.",
    "End with one data: [DONE] frame. OpenAI sends none, so this needs no change.",
  ),
  "sse-done-last": fault("No event follows [DONE].", "Send [DONE] after the terminal event."),
};
