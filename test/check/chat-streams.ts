import { toSse } from "../support/engine.ts";
import { chatFrames, chunk, ERROR_CHUNK, opening, piece, USAGE_CHUNK } from "./build-chunks.ts";
import { replaceAt } from "./mutate.ts";

const ARGUMENTS = '{"city":"Paris"}';
const text = chatFrames("stop", { content: "Hel" }, { content: "lo" });
const calling = (...deltas) => chatFrames("tool_calls", ...deltas);
const call = calling(opening(0, "a"), piece(0, ARGUMENTS));
const twoCalls = (id) => calling(opening(0, "a"), opening(1, id), piece(0, "{}"), piece(1, "{}"));
const secondChoice = [chunk({ role: "assistant", content: "Hi" }, null, 1), chunk({}, "stop", 1)];
const custom = { type: "custom", function: undefined, custom: { name: "patch", input: "+ a" } };

const set = (frames, path, value) => replaceAt(frames, path.split("."), value);

export const SOUND_CHATS = [
  ["text and comments", `: keepalive\n\n${toSse(text)}`],
  ["no usage", text.toSpliced(-2, 1)],
  ["interleaved calls", twoCalls("b")],
  ["a cut call", chatFrames("length", opening(0, "a"), piece(0, '{"ci'))],
  ["a custom tool's call", calling(opening(0, "a", custom))],
  ["two choices", [secondChoice[0], ...text.toSpliced(4, 0, secondChoice[1])]],
  ["Azure's filter results", [{ id: "", object: "", created: 0, model: "", choices: [] }, ...text]],
  ["a failure inside a call", [...call.slice(0, 2), ERROR_CHUNK, "[DONE]"]],
  ["a failure without [DONE]", [text[0], ERROR_CHUNK]],
  ["a failure before any output", [ERROR_CHUNK, "[DONE]"]],
];

/** For each rule, streams that break that rule alone. */
export const CHAT_VIOLATIONS = {
  "chat-chunk": [["usage without choices", set(text, "4.choices", undefined)]],
  "chat-fields": [["no model", set(text, "0.model", undefined)]],
  "chat-id-stable": [["a new id", set(text, "2.id", "chatcmpl-2")]],
  "chat-choice-index": [
    ["no index", toSse(text).replaceAll('"index":0,', "")],
    ["a lone choice at 1", [...secondChoice, "[DONE]"]],
  ],
  "chat-role": [["no role", text.slice(1)]],
  "chat-content-text": [
    ["a list of parts", chatFrames("stop", { content: [{ type: "text", text: "Hi" }] })],
  ],
  "chat-usage": [["no total", set(text, "4.usage.total_tokens", undefined)]],
  "chat-done": [
    ["no [DONE]", text.slice(0, -1)],
    ["a second [DONE]", [...text, "[DONE]"]],
  ],
  "chat-error-form": [["a bare string", [text[0], { error: "It died." }]]],
  "chat-error-last": [["a finish after an error", text.toSpliced(3, 0, ERROR_CHUNK)]],
  "chat-finish-present": [
    ["a stream that breaks off", [...text.slice(0, 2), "[DONE]"]],
    ["an unfinished second choice", text.toSpliced(1, 0, secondChoice[0])],
    ["no choice", [USAGE_CHUNK, "[DONE]"]],
  ],
  "chat-finish-once": [["a repeated reason", text.toSpliced(3, 0, text[3])]],
  "chat-finish-last": [["late text", text.toSpliced(4, 0, text[2])]],
  "chat-finish-known": [["an engine's own reason", chatFrames("abort", { content: "Hi" })]],
  "chat-finish-agrees": [["tool_calls without a call", calling({ content: "Hi" })]],
  "chat-finish-calls": [["stop after a call", set(call, "3.choices.0.finish_reason", "stop")]],
  "chat-call-index": [
    ["no index", calling(opening(undefined, "a"), piece(undefined, ARGUMENTS))],
    ["a first call at 1", calling(opening(1, "a"), piece(1, ARGUMENTS))],
  ],
  "chat-call-identified": [
    ["no id", calling(opening(0, undefined), piece(0, ARGUMENTS))],
    ["no type", calling(opening(0, "a", { type: undefined }), piece(0, ARGUMENTS))],
  ],
  "chat-call-named-once": [
    ["a repeated id", calling(opening(0, "a"), piece(0, ARGUMENTS, { id: "a" }))],
    ["a repeated name", calling(opening(0, "a"), opening(0, undefined), piece(0, ARGUMENTS))],
  ],
  "chat-call-id-unique": [["one id twice", twoCalls("a")]],
  "chat-call-arguments": [
    ["cut arguments in a finished choice", calling(opening(0, "a"), piece(0, '{"city":"Par'))],
    ["no arguments", calling(opening(0, "a"))],
    ["arguments as an object", calling(opening(0, "a"), piece(0, { city: "Paris" }))],
  ],
};
