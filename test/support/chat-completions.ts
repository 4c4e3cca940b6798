// A client of the Chat Completions API, and the messages that it sends.

import { expect } from "vitest";

export const CHAT_WEATHER = {
  type: "function",
  function: {
    name: "get_weather",
    parameters: { type: "object", properties: { city: { type: "string" } } },
  },
};

export function toolCall(id, fields = {}) {
  return { id, type: "function", function: { name: "get_weather", arguments: "{}" }, ...fields };
}

export const calling = (...tool_calls) => ({ role: "assistant", content: null, tool_calls });

export const resultOf = (tool_call_id, content = "sunny") => ({
  role: "tool",
  tool_call_id,
  content,
});

/** Returns the reply whatever its status. `completion` is the completion, also if it was streamed. */
export async function attemptChat(callsign, body, options) {
  const messages = [{ role: "user", content: "Hi" }];
  const sent = { model: "test-model", messages, tools: [CHAT_WEATHER], ...body };
  const reply = await callsign.request("POST", "/v1/chat/completions", sent, options);

  const error = reply.events ? reply.events.at(-1).error : reply.error;
  const completion = reply.events ? completionOf(reply.events) : reply.body;
  const [choice] = completion.choices ?? [];
  return { ...reply, error, completion, choice, message: choice?.message };
}

export async function createChat(callsign, body, options) {
  const reply = await attemptChat(callsign, body, options);
  expect(reply.error, reply.text).toBeUndefined();
  return reply;
}

const TEXT_FIELDS = ["content", "refusal", "reasoning", "reasoning_content"];

/** Adds a stream's chunks up, as OpenAI's SDKs do. */
function completionOf(chunks) {
  const [completion, choice, message] = [{}, {}, {}];

  for (const { choices = [], ...rest } of chunks) {
    Object.assign(completion, rest);
    const { delta: { tool_calls = [], ...delta } = {}, logprobs, ...others } = choices[0] ?? {};
    Object.assign(choice, others);
    if (logprobs) {
      choice.logprobs = { content: [...(choice.logprobs?.content ?? []), ...logprobs.content] };
    }

    for (const [field, value] of Object.entries(delta)) {
      message[field] = TEXT_FIELDS.includes(field) ? (message[field] ?? "") + value : value;
    }
    for (const { index, function: target, ...fields } of tool_calls) {
      message.tool_calls ??= [];
      message.tool_calls[index] ??= { function: { name: target.name, arguments: "" } };
      Object.assign(message.tool_calls[index], fields).function.arguments += target.arguments;
    }
  }
  return { ...completion, choices: [{ ...choice, message }] };
}
