import type { Rule } from "../../src/check/rules/catalogue.ts";
import {
  functionCall,
  KEEPALIVE,
  message,
  numbered,
  opened,
  reasoning,
  stream,
  textPart,
  toSse,
  type WireEvent,
} from "./build-stream.ts";
import { copyAfter, drop, insertAfter, rename, repeat, set } from "./mutate.ts";
import {
  call,
  code,
  custom,
  cutCall,
  failed,
  hosted,
  openThought,
  parallel,
  refusal,
  text,
  thought,
} from "./sound-streams.ts";

type Violation<Input> = [description: string, input: Input];

const whole = functionCall(0, ["{}"]);
const cutShort = message(0, [textPart(["Hel"])], { status: "incomplete" });
const cutDone = { type: "response.function_call_arguments.done", arguments: '{"city":"Par' };
const citing = (annotation) =>
  stream("completed", [message(0, [textPart(["Hello"], [annotation])])]);
const counts = { input_tokens: 1, output_tokens: 1 };
const finalItem = "response.output.0";

/** For each rule, streams that break it and no other. */
export const STREAM_VIOLATIONS = {
  "event-readable": [["a type that is a number", set("in_progress", "type", 7)(text)]],
  "event-known": [["a ping", insertAfter("created", { type: "ping" })(text)]],
  "sequence-present": [["an unnumbered event", set("delta", "sequence_number", undefined)(text)]],
  "sequence-gap-free": [
    ["a lost event", text.toSpliced(1, 1)],
    ["counting from 1", numbered([KEEPALIVE, ...text]).slice(1)],
  ],

  "created-first": [
    ["an early keepalive", numbered([KEEPALIVE, ...text])],
    ["a response without output", set("created", "response.output", undefined)(text)],
  ],
  "lifecycle-once": [["in_progress as a heartbeat", repeat("in_progress")(text)]],
  "response-id-stable": [
    ["a new id at the end", set("completed", "response.id", "resp_2")(text)],
    ["an empty id throughout", rename("resp_1", "")(text)],
  ],
  "response-fields": [
    ["no created_at", set("created", "response.created_at", undefined)(text)],
    ["no model", set("created", "response.model", undefined)(text)],
    ["no object", set("completed", "response.object", undefined)(text)],
  ],
  "usage-fields": [
    ["no total", set("completed", "response.usage", counts)(text)],
    [
      "empty details",
      set("completed", "response.usage", { ...counts, total_tokens: 2, input_tokens_details: {} })(
        text,
      ),
    ],
  ],
  "terminal-present": [
    ["a cut stream", drop("completed")(text)],
    ["an empty stream", []],
  ],
  "terminal-last": [
    ["two terminal events", repeat("completed")(text)],
    ["a late keepalive", insertAfter("completed", KEEPALIVE)(text)],
  ],
  "terminal-status": [
    ["a false success", set("completed", "response.status", "failed")(text)],
    [
      "a cancelled response that is not background",
      set("failed", "response.status", "cancelled")(failed),
    ],
  ],

  "error-then-failed": [["two errors", repeat("error")(failed)]],
  "failed-after-error": [["a failure without an error", drop("error")(failed)]],
  "error-nested": [["a flat error", set("error", "error", undefined)(failed)]],
  "error-flat": [["no flat message", set("error", "message", undefined)(failed)]],

  "item-announced": [
    ["a stray delta", copyAfter("delta", "delta", { item_id: "msg_9", output_index: 9 })(text)],
  ],
  "item-index": [["a first item at index 1", set("item.added", "output_index", 1)(text)]],
  "item-identified": [["a call with an empty name", rename("look", "")(call)]],
  "item-starts-empty": [
    ["early arguments", set("item.added", "item.arguments", "{}")(call)],
    ["a message without content", set("item.added", "item.content", undefined)(text)],
    ["reasoning without a summary", set("item.added", "item.summary", undefined)(thought)],
  ],
  "item-reference": [
    ["a rotated item_id", set("delta", "item_id", "msg_9")(text)],
    ["another item's output_index", set("delta", "output_index", 0)(parallel)],
    ["a done item at another index", set("item.done", "output_index", 0)(parallel)],
    ["a hosted event without item_id", set("call.in_progress", "item_id", undefined)(hosted)],
    [
      "another tool's progress",
      set("call.in_progress", "type", "response.image_generation_call.generating")(hosted),
    ],
    [
      "arguments for a message",
      copyAfter("delta", "delta", { type: "response.function_call_arguments.delta" })(text),
    ],
  ],
  "item-identity-stable": [
    ["a new id when done", set("item.done", "item.id", "fc_9")(call)],
    ["a new name in arguments.done", set("arguments.done", "name", "leap")(call)],
    ["a new call_id at the end", set("completed", `${finalItem}.call_id`, "call_9")(call)],
    ["a failed call's new name", set("failed", "response.output.1.name", "leap")(failed)],
  ],
  "item-id-unique": [["two items with one id", rename("fc_1", "fc_0")(parallel)]],
  "item-done": [["a call left open", drop("item.done")(call)]],
  "item-done-before-failure": [["an open message", stream("failed", [cutShort], opened(cutShort))]],
  "item-done-last": [
    ["a late delta", copyAfter("item.done", "delta")(text)],
    ["a second done event", repeat("item.done")(call)],
    ["a late hosted event", copyAfter("item.done", "call.in_progress")(hosted)],
  ],
  "item-status": [["no status", stream("completed", [message(0, [], { status: undefined })])]],
  "item-lists": [
    [
      "reasoning without a summary",
      stream("completed", [reasoning(0, [], { summary: undefined })]),
    ],
    [
      "text without annotations",
      stream("completed", [
        message(0, [textPart([])], { content: [{ type: "output_text", text: "" }] }),
      ]),
    ],
  ],

  "part-announced": [
    ["text with no part", drop("part.added")(text)],
    [
      "a stray summary",
      copyAfter("part.done", "summary_text.delta", { summary_index: 2 })(thought),
    ],
    ["a part that was never streamed", stream("completed", [message(0, [], { content: [{}] })])],
  ],
  "part-index": [
    ["a first part at index 1", set("part.added", "content_index", 1)(text)],
    ["a delta without an index", set("delta", "content_index", undefined)(text)],
  ],
  "part-starts-empty": [
    ["early text", set("part.added", "part.text", "Hello")(text)],
    ["null annotations", set("part.added", "part.annotations", null)(text)],
  ],
  "part-type": [["a refusal in text", set("delta", "type", "response.refusal.delta")(text)]],
  "part-done": [["a summary left open", drop("summary_part.done")(thought)]],
  "part-done-last": [["a late delta", copyAfter("part.done", "delta")(text)]],

  "deltas-add-up": [
    ["other text in text.done", set("text.done", "text", "Bye")(text)],
    ["other text in the done part", set("part.done", "part.text", "Bye")(text)],
    ["other arguments in the done item", drop("delta")(cutCall)],
    ["other code in the deltas", set("code.delta", "delta", "2")(code)],
    ["a lost refusal delta", drop("delta")(refusal)],
    ["a lost reasoning delta", drop("reasoning_text.delta")(thought)],
    ["a lost Open Responses reasoning delta", drop("delta")(openThought)],
    ["a lost summary delta", drop("summary_text.delta")(thought)],
    ["a repeated arguments delta", repeat("delta")(call)],
    ["a lost input delta", drop("delta")(custom)],
    ["a delta that is no string", copyAfter("delta", "delta", { delta: null })(text)],
    ["a failed call's lost arguments", set("failed", "response.output.1.arguments", "")(failed)],
  ],
  "annotations-add-up": [
    ["an annotation that was never streamed", drop("annotation.added")(text)],
    ["a first annotation at index 1", set("annotation.added", "annotation_index", 1)(text)],
    [
      "another address when done",
      set("annotation.added", "annotation", { type: "url_citation" })(text),
    ],
  ],
  "annotation-in-text": [
    ["a link past the end", citing({ type: "url_citation", start_index: 2, end_index: 6 })],
    ["a file cited past the end", citing({ type: "file_citation", index: 6 })],
  ],
  "logprobs-add-up": [["lost logprobs", set("text.done", "logprobs", [])(text)]],
  "text-done": [
    ["no text.done", drop("text.done")(text)],
    ["no arguments.done", drop("arguments.done")(call)],
  ],
  "text-done-last": [["a late delta", copyAfter("text.done", "delta")(text)]],

  "call-id-distinct": [["an id reused as call_id", rename("call_0", "fc_0")(call)]],
  "call-id-unique": [["two calls with one call_id", rename("call_3", "call_0")(parallel)]],
  "call-arguments-json": [
    ["cut arguments", stream("completed", [functionCall(0, ['{"city":"Par'])])],
    ["no arguments", stream("completed", [functionCall(0, [])])],
  ],
  "call-cut-not-done": [
    ["a cut call's arguments.done", copyAfter("delta", "delta", cutDone)(cutCall)],
  ],
  "call-failed-not-done": [
    ["a done call", stream("failed", [whole])],
    ["a cut call", stream("failed", [functionCall(0, ["{"], "incomplete")])],
  ],
  "call-failed-incomplete": [["a completed call", stream("failed", [whole], opened(whole))]],
  "call-held": [["calls played in turn", stream("completed", [whole, functionCall(1, ["{}"])])]],

  "output-length": [
    ["an empty output", set("completed", "response.output", [])(call)],
    ["an item that was never streamed", stream("completed", [whole], [])],
  ],
  "output-matches-done": [
    ["other arguments", set("completed", `${finalItem}.arguments`, "{}")(call)],
    [
      "other text beside an extra field",
      set("completed", `${finalItem}.content.0`, { extra: 1, ...textPart(["Bye"]).whole })(text),
    ],
    ["lost state", set("completed", `${finalItem}.encrypted_content`, undefined)(thought)],
  ],
  "output-same-fields": [
    ["an extra field", set("completed", `${finalItem}.content.0.extra`, 1)(text)],
  ],
  "output-encrypted-content": [
    ["state sealed anew", set("completed", `${finalItem}.encrypted_content`, "other")(thought)],
  ],
  "output-complete": [["a cut message in a success", stream("completed", [cutShort])]],
} satisfies Partial<Record<Rule, Violation<WireEvent[]>[]>>;

const body = toSse(text);
const doneFrame = "data: [DONE]\n\n";

export const SSE_VIOLATIONS = {
  "sse-event-line": [["a nameless frame", body.replace("event: response.created\n", "")]],
  "sse-event-name": [["a misnamed frame", body.replace("event: response.created", "event: go")]],
  "sse-data-present": [["empty data as a heartbeat", `data:\n\n${body}`]],
  "sse-data-json": [["cut JSON", `data: {"type":\n\n${body}`]],
  "sse-known-lines": [["a stray line", `Bad Gateway\n${body}`]],
  "sse-blank-line": [
    ["one final line end", body.replace(doneFrame, "").slice(0, -1)],
    ["no final line end", body.replace(doneFrame, "").trimEnd()],
  ],
  "sse-done-once": [
    ["no [DONE]", body.replace(doneFrame, "")],
    ["a second [DONE]", body + doneFrame],
    ["a [DONE] with one line end", body.slice(0, -1)],
    ["a [DONE] with no line end", body.trimEnd()],
  ],
  "sse-done-last": [["an early [DONE]", doneFrame + body.replace(doneFrame, "")]],
} satisfies Partial<Record<Rule, Violation<string>[]>>;
