// A client of the Messages API, and the blocks that it sends.

import { expect } from "vitest";

export const WEATHER_TOOL = {
  name: "get_weather",
  input_schema: { type: "object", properties: { city: { type: "string" } } },
};

export const text = (text, fields) => ({ type: "text", text, ...fields });

export function toolUse(id, input = {}, name = "get_weather") {
  return { type: "tool_use", id, name, input };
}

export function toolResult(tool_use_id, content = "sunny", fields = {}) {
  return { type: "tool_result", tool_use_id, content, ...fields };
}

/** Returns the reply whatever its status. `message` is the message, also if it was streamed. */
export async function attemptMessage(callsign, body, { path = "/v1/messages", headers } = {}) {
  const messages = [{ role: "user", content: "Hi" }];
  const reply = await callsign.request(
    "POST",
    path,
    { model: "test-model", max_tokens: 1000, messages, ...body },
    { headers: { "anthropic-version": "2023-06-01", ...headers } },
  );
  if (!reply.events) return { ...reply, message: reply.error ? undefined : reply.body };
  return { ...reply, message: messageOf(reply.events), error: reply.events.at(-1).error };
}

export async function createMessage(callsign, body, options) {
  const { message, error, text } = await attemptMessage(callsign, body, options);
  expect(error, text).toBeUndefined();
  return message;
}

/** Adds a stream's events up, as Anthropic's SDKs do. */
export function messageOf(events) {
  const message = structuredClone(events[0].message);
  const inputs = new Map();

  for (const { type, index, content_block, delta, usage } of events) {
    const block = message.content[index];
    if (type === "content_block_start") message.content.push({ ...content_block });
    else if (type === "message_delta") Object.assign(message, delta, { usage });
    else if (type === "content_block_stop" && inputs.has(index)) block.input = inputOf(index);
    else if (delta?.type === "text_delta") block.text += delta.text;
    else if (delta?.type === "thinking_delta") block.thinking += delta.thinking;
    else if (delta?.type === "signature_delta") block.signature = delta.signature;
    else if (delta?.citation) block.citations = [...(block.citations ?? []), delta.citation];
    else if (delta) inputs.set(index, (inputs.get(index) ?? "") + delta.partial_json);
  }

  /** The input of a call that was cut stays text. */
  function inputOf(index) {
    try {
      return JSON.parse(inputs.get(index));
    } catch {
      return inputs.get(index);
    }
  }
  return message;
}
