import { deviation, fault, STREAM_HELPERS } from "./rule.ts";

/** The rules about a response as a whole: its events, its lifecycle and its final output. */
export const RESPONSE_RULES = {
  "event-readable": fault(
    "Every event is a JSON object with a string type.",
    "Send each event as one JSON object that names its type.",
  ),
  "event-known": fault(
    "Every event is a response.* event, an error or a keepalive.",
    'Leave the event out. As a heartbeat, send {"type":"keepalive"} after response.created.',
    "the stream helper of openai for JavaScript",
  ),
  "sequence-present": deviation(
    "Every event has a sequence_number.",
    "Number the events from 0, so that a client can resume the stream.",
  ),
  "sequence-gap-free": deviation(
    "Sequence numbers count up from 0 without a gap.",
    "Number the events as they are written, after any filter. Look for what drops events.",
  ),

  "created-first": fault(
    "The first event is response.created, with an empty output.",
    'Begin with response.created, before any keepalive, and give its response "output": [].',
    STREAM_HELPERS,
  ),
  "lifecycle-once": fault(
    "A response is created, queued and started at most once each.",
    'Send each of these once. As a heartbeat, send {"type":"keepalive"}.',
    "the stream helper of openai 6 for JavaScript",
  ),
  "response-id-stable": fault(
    "Every snapshot of the response has the same id.",
    "Mint the response's id once, and use it in every event.",
    "the stream helper of openai 7 for JavaScript",
  ),
  "response-fields": fault(
    "A response has created_at and model from the start, and its object at the end.",
    'Give every snapshot of the response created_at, model and "object": "response".',
    "the AI SDK; without object, openai for JavaScript has no output_text",
  ),
  "usage-fields": fault(
    "Usage has its three totals, and each of its details has its count.",
    "Send the missing count, or leave out the object that should hold it.",
    "Codex",
  ),
  "terminal-present": fault(
    "A stream has a terminal event.",
    "End on every path with response.completed, .incomplete or .failed. Check proxies' time-outs.",
    "the AI SDK, LangChain and the OpenAI SDKs, which take the partial text for the whole",
  ),
  "terminal-last": fault(
    "Nothing follows the terminal event, not even another one.",
    "Send one terminal event, after all the others, and close the stream.",
  ),
  "terminal-status": fault(
    "The terminal response has the status that its event names. A cancelled background one fails.",
    "Choose the terminal event by the response's status.",
  ),

  "error-then-failed": fault(
    "An error event is followed at once by response.failed.",
    "After the error event, send response.failed with the same error.",
    "Codex, which loses the message",
  ),
  "failed-after-error": fault(
    "An error event comes before response.failed.",
    "Send an error event first.",
    "LangChain and the OpenAI SDKs, which raise nothing",
  ),
  "error-nested": fault(
    "An error event nests an error with type, code, message and param.",
    "Add an error object with these four fields, beside the flat ones.",
    "openai 6, openai for Python and LangChain 1.5, which miss it; @ai-sdk/open-responses 2",
  ),
  "error-flat": deviation(
    "An error event repeats code, message and param as flat fields.",
    "Repeat them beside the nested error, where the SDKs' types look for them.",
  ),

  "output-length": fault(
    "The terminal output lists as many items as were announced.",
    "Stream every item, and build the terminal output from the streamed items.",
    "the Agents SDK and OpenAI SDKs, which read the output; Codex, which reads only the events",
  ),
  "output-matches-done": fault(
    "The terminal output holds each done item at its index.",
    "Build the terminal output from the done items, not from a second parse of the model's text.",
  ),
  "output-same-fields": deviation(
    "A done item gains no field in the terminal output, and loses no empty one.",
    "Serialise an item in one way for both events.",
  ),
  "output-encrypted-content": deviation(
    "An item keeps its encrypted_content once it is done.",
    "Encrypt once. OpenAI encrypts afresh too, so this needs no change.",
  ),
  "output-complete": fault(
    "A completed response has no incomplete item.",
    "End with response.incomplete, and give the reason in incomplete_details.",
  ),
};
