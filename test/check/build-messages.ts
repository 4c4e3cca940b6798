import { toSse } from "../support/engine.ts";

export const USAGE = { input_tokens: 9, output_tokens: 1 };
export const MESSAGE = {
  id: "msg_1",
  type: "message",
  role: "assistant",
  model: "m",
  content: [],
  stop_reason: null,
  stop_sequence: null,
  usage: USAGE,
};
export const ERROR = { type: "error", error: { type: "api_error", message: "The engine died." } };

export const textBlock = (...pieces) => ({
  start: { type: "text", text: "" },
  deltas: pieces.map((text) => ({ type: "text_delta", text })),
});

export const thinkingBlock = (...pieces) => ({
  start: { type: "thinking", thinking: "", signature: "" },
  deltas: [
    ...pieces.map((thinking) => ({ type: "thinking_delta", thinking })),
    { type: "signature_delta", signature: "c2ln" },
  ],
});

export const callBlock = (id, pieces = ['{"city":', '"Paris"}'], type = "tool_use") => ({
  start: { type, id, name: "get_weather", input: {} },
  deltas: pieces.map((partial_json) => ({ type: "input_json_delta", partial_json })),
});

/** The events of a message with these blocks. */
export function messageEvents(stop_reason, blocks, usage = USAGE) {
  return [
    { type: "message_start", message: MESSAGE },
    ...blocks.flatMap(({ start, deltas = [] }, index) => [
      { type: "content_block_start", index, content_block: start },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage },
    { type: "message_stop" },
  ];
}

export const messageSse = (...parameters) => toSse(messageEvents(...parameters));
