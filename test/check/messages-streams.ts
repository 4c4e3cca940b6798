import { toSse } from "../support/engine.ts";
import {
  callBlock,
  ERROR,
  MESSAGE,
  messageEvents,
  textBlock,
  thinkingBlock,
} from "./build-messages.ts";
import { replaceAt } from "./mutate.ts";

const PING = { type: "ping" };
const text = messageEvents("end_turn", [textBlock("Hel", "lo")]);
const thought = messageEvents("end_turn", [thinkingBlock("Hm."), textBlock("Hi")]);
const call = messageEvents("tool_use", [callBlock("call_1")]);
const calls = messageEvents("tool_use", [callBlock("call_1"), callBlock("call_2")]);
const cutCall = messageEvents("max_tokens", [callBlock("call_1", ['{"ci'])]);
const citation = {
  type: "web_search_result_location",
  url: "https://example.com/",
  title: "A",
  cited_text: "Sun",
  encrypted_index: "",
};
const search = messageEvents("end_turn", [
  callBlock("srvtoolu_1", ['{"query":"sun"}'], "server_tool_use"),
  { start: { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [] } },
  { ...textBlock(), deltas: [{ type: "citations_delta", citation }, ...textBlock("Sun").deltas] },
]);

const set = (events, path, value) => replaceAt(events, path.split("."), value);
const moved = (events, from, to) => events.toSpliced(from, 1).toSpliced(to, 0, events[from]);
const oneCall = (...parameters) => messageEvents("tool_use", [callBlock(...parameters)]);

export const SOUND_MESSAGES = [
  ["text between pings", [PING, ...text.toSpliced(2, 0, PING)]],
  ["thinking and text", thought],
  ["thinking that is only a signature", messageEvents("end_turn", [thinkingBlock()])],
  ["two calls", calls],
  ["a call without input", oneCall("call_1", [""])],
  ["a cut call", cutCall],
  ["a cut call that is left open", cutCall.toSpliced(3, 1)],
  ["a search with a citation", search],
  ["no content", messageEvents("refusal", [])],
  ["a failure inside a call", [...call.slice(0, 3), ERROR]],
  ["a failure before any output", [PING, ERROR]],
];

/** For each rule, streams that break that rule alone, as frames or as an SSE body. */
export const MESSAGES_VIOLATIONS = {
  "messages-event-line": [
    ["nameless frames", toSse(text).replace(/^event: .*\n/gm, "")],
    ["a misnamed frame", toSse(text).replace("event: message_stop", "event: message")],
  ],
  "messages-event-known": [["a keepalive", text.toSpliced(1, 0, { type: "keepalive" })]],
  "messages-no-done": [["a [DONE]", [...text, "[DONE]"]]],
  "messages-start-first": [
    ["no message_start", text.slice(1)],
    ["a second message_start", text.toSpliced(1, 0, text[0])],
  ],
  "messages-fields": [
    ["no content", set(text, "0.message.content", undefined)],
    ["no role", set(text, "0.message.role", undefined)],
  ],
  "messages-usage": [
    ["no usage at the start", set(text, "0.message.usage", undefined)],
    ["no usage at the end", set(text, "5.usage", undefined)],
  ],
  "messages-order": [
    ["an early stop reason", moved(text, 5, 3)],
    ["a block after the end", [...text, text[1]]],
  ],
  "messages-end-present": [["a stream that breaks off", text.slice(0, 3)]],
  "messages-stop-reason": [
    ["no message_delta", text.toSpliced(5, 1)],
    ["a reason of Chat Completions", set(call, "5.delta.stop_reason", "tool_calls")],
  ],
  "messages-stop-agrees": [
    ["end_turn after a call", set(call, "5.delta.stop_reason", "end_turn")],
    ["tool_use without a call", set(text, "5.delta.stop_reason", "tool_use")],
  ],
  "messages-stop-sequence": [["no sequence", set(text, "5.delta.stop_reason", "stop_sequence")]],
  "messages-error-form": [["a bare string", [text[0], { type: "error", error: "It died." }]]],
  "messages-error-last": [["message_stop after an error", [text[0], ERROR, text.at(-1)]]],
  "messages-block-index": [
    [
      "a first block at 1",
      text.map((event) => ("index" in event ? { ...event, index: 1 } : event)),
    ],
    [
      "a block that message_start already has",
      set(text, "0.message", { ...MESSAGE, content: [{ type: "text", text: "" }] }),
    ],
  ],
  "messages-block-starts-empty": [
    ["text in the start", set(text, "1.content_block.text", "Oh. ")],
    ["no thinking field", set(thought, "1.content_block.thinking", undefined)],
    ["input in the start", set(oneCall("call_1", []), "1.content_block.input", { city: "Rome" })],
  ],
  "messages-block-sequential": [["interleaved calls", moved(calls, 5, 2)]],
  "messages-block-open": [
    ["a delta without a block", set(text, "3.index", 1)],
    ["a delta after the stop", moved(text, 4, 3)],
    ["a second stop", text.toSpliced(4, 0, text[4])],
  ],
  "messages-block-stopped": [["a call that is left open", call.toSpliced(4, 1)]],
  "messages-delta-type": [
    ["thinking in a text block", set(text, "2.delta", thinkingBlock("Hm.").deltas[0])],
    ["a delta without text", set(text, "2.delta.text", null)],
  ],
  "messages-signature-last": [
    ["thinking after the signature", moved(thought, 3, 2)],
    ["a signature in pieces", thought.toSpliced(3, 0, thought[3])],
  ],
  "messages-call-identified": [["no name", set(call, "1.content_block.name", undefined)]],
  "messages-call-input-field": [["no input field", set(call, "1.content_block.input", undefined)]],
  "messages-call-id-form": [["an id of Kimi's", oneCall("functions.get_weather:0")]],
  "messages-call-id-unique": [["one id twice", set(calls, "5.content_block.id", "call_1")]],
  "messages-call-input": [
    ["cut input in a finished message", oneCall("call_1", ['{"city":"Par'])],
    ["a list as input", oneCall("call_1", ["[]"])],
  ],
};
