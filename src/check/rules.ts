/** A fault breaks a client or a promise. A deviation is one that known clients tolerate. */
export type Severity = "fault" | "deviation";

function fault(requires: string) {
  return { severity: "fault", requires } as const;
}

function deviation(requires: string) {
  return { severity: "deviation", requires } as const;
}

/** Everything that the checker holds a stream to. */
export const RULES = {
  "event-readable": fault("Every event is a JSON object with a string type."),
  "event-known": fault("Every event is a response.* event, an error or a keepalive."),
  "sequence-present": deviation("Every event has a sequence_number."),
  "sequence-gap-free": fault("Sequence numbers count up from 0 without a gap."),

  "created-first": fault("The first event is response.created, with an empty output."),
  "lifecycle-once": fault("A response is created, queued and started at most once each."),
  "response-id-stable": fault("Every snapshot of the response has the same id."),
  "terminal-present": fault("A stream has a terminal event."),
  "terminal-last": fault("Nothing follows the terminal event, not even another one."),
  "terminal-status": fault(
    "The terminal response has the status that its event names. A cancelled background one fails.",
  ),

  "error-then-failed": fault("An error event is followed at once by response.failed."),
  "failed-after-error": fault("An error event comes before response.failed."),
  "error-nested": fault("An error event nests an error with type, code, message and param."),
  "error-flat": deviation("An error event repeats code, message and param as flat fields."),

  "item-announced": fault("An item is announced before any other event about it."),
  "item-index": fault("Items are announced at consecutive indexes from 0."),
  "item-identified": fault("An item is announced with a type and an id; a call, with its name."),
  "item-starts-empty": fault("An item is announced with empty content, summary or arguments."),
  "item-reference": fault("An event's item_id and output_index name one item of the right type."),
  "item-identity-stable": fault("An item's id, type, call_id and name never change."),
  "item-id-unique": fault("No two items share an id."),
  "item-done": fault(
    "Every item gets output_item.done, unless it is a cut call or the response fails.",
  ),
  "item-done-before-failure": deviation("Messages and reasoning are closed before a failure."),
  "item-done-last": fault("Nothing about an item follows its output_item.done."),
  "item-status": fault("A done message or function call is completed or incomplete."),

  "part-announced": fault("A part is announced before it is streamed or listed in a done item."),
  "part-index": fault("An item's parts are announced at consecutive indexes from 0."),
  "part-starts-empty": fault("A part is announced with empty text and annotations."),
  "part-type": fault("A part has the type that its events are for, from first to last."),
  "part-done": fault("Every part is closed before its item is."),
  "part-done-last": fault("Nothing about a part follows its done event."),

  "deltas-add-up": fault("The deltas add up to the done event, the done part and the done item."),
  "annotations-add-up": fault("A done part has as many annotations as were streamed."),
  "logprobs-add-up": fault("Done text has as many logprobs as its deltas had."),
  "text-done": deviation("Whole text, arguments and input get a done event of their own."),
  "text-done-last": fault("Text, arguments and input do not go on after their done event."),

  "call-id-distinct": fault("A call's call_id differs from its id."),
  "call-id-unique": fault("No two calls share a call_id."),
  "call-arguments-json": fault("A completed function call has whole JSON arguments."),
  "call-cut-not-done": fault("An incomplete call gets no done event for its arguments or input."),
  "call-failed-not-done": fault("In a failed stream no call gets a done event."),
  "call-failed-incomplete": fault("A failed response lists its unfinished calls as incomplete."),
  "call-held": deviation("Nothing is announced or streamed once a call is done."),

  "output-length": fault("The terminal output lists as many items as were announced."),
  "output-matches-done": fault("The terminal output holds each done item at its index."),
  "output-encrypted-content": deviation("An item keeps its encrypted_content once it is done."),
  "output-complete": fault("A completed response has no incomplete item."),

  "sse-event-line": deviation("Every frame has an event: line."),
  "sse-event-name": fault("A frame's event: line equals its data's type."),
  "sse-data-present": fault("No frame has empty data."),
  "sse-data-json": fault("A frame's data is JSON."),
  "sse-known-lines": deviation("Every line is an SSE field or a comment."),
  "sse-blank-line": fault("A blank line follows the last frame."),
  "sse-done-once": deviation("The body has exactly one [DONE]."),
  "sse-done-last": fault("No event follows [DONE]."),
};

export type Rule = keyof typeof RULES;
