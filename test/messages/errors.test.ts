import { describe, expect, it } from "vitest";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { status } from "../support/engine.ts";
import { assistant, user } from "../support/items.ts";
import {
  attemptMessage,
  createMessage,
  text,
  toolResult,
  toolUse,
  WEATHER_TOOL,
} from "../support/messages.ts";
import { CLIENTS } from "../support/responses-upstream.ts";

const complaint = (message, code = 400) => status(code, { error: { message } });

function expectError({ status: code, body, headers }, expected, type, words) {
  expect([code, body]).toEqual([
    expected,
    {
      type: "error",
      error: { type, message: expect.stringContaining(words) },
      request_id: headers.get("request-id"),
    },
  ]);
}

describe("bad input", () => {
  const call = assistant([toolUse("a")]);
  const format = { type: "json_schema", schema: {} };

  it.each([
    [{ model: undefined }, "'model'"],
    [{ max_tokens: undefined }, "'max_tokens'"],
    [{ max_tokens: -1 }, "'max_tokens'"],
    [{ messages: [] }, "'messages'"],
    [{ messages: "Hi" }, "'messages'"],
    [{ messages: [user("")] }, "'messages'"],
    [{ messages: [{ role: "tool", content: "x" }] }, "'messages[0].role'"],
    [{ messages: [{ role: "user" }] }, "'messages[0].content'"],
    [{ messages: [user([text("a"), { type: "video" }])] }, "'messages[0].content[1].type'"],
    [{ messages: [user([toolUse("a")])] }, "'messages[0].content[0].type'"],
    [{ messages: [user([{ type: "image", source: { type: "url" } }])] }, "content[0].source.url'"],
    [{ messages: [user("Hi"), assistant([toolUse("a", "{}")])] }, "'messages[1].content[0].input'"],
    [{ messages: [user("Hi"), call] }, "messages[1].content[0]: `tool_use` ids were found without"],
    [{ messages: [user("Hi"), call, user("Go"), assistant("Hm"), user([toolResult("a")])] }, "'a'"],
    [{ messages: [user([toolResult("a")])] }, "messages[0].content[0]: unexpected `tool_use_id`"],
    [{ messages: [user("Hi"), call, user([toolResult("a"), toolResult("a")])] }, "[2].content[1]"],
    [{ messages: [user("Hi"), call, call] }, "messages[2].content[0]: `tool_use` ids must be"],
    [{ system: [{ type: "image" }] }, "'system[0].type'"],
    [{ tools: [{ name: "f" }] }, "'tools[0].input_schema'"],
    [{ tools: [{ ...WEATHER_TOOL, name: "a b" }] }, "'tools[0].name'"],
    [{ tools: [{ type: "function", name: "f" }] }, "'tools[0].type'"],
    [{ tools: [WEATHER_TOOL, WEATHER_TOOL] }, "'tools[1].name'"],
    [{ tool_choice: { type: "required" } }, "'tool_choice.type'"],
    [{ tool_choice: { type: "any" } }, "'tool_choice'"],
    [
      { tools: [WEATHER_TOOL], tool_choice: { type: "tool", name: "f" } },
      "'tool_choice' names 'f'",
    ],
    [{ thinking: { type: "enabled" } }, "'thinking.budget_tokens'"],
    [{ output_config: { effort: "huge" } }, "'output_config.effort'"],
    [
      { output_config: { format }, messages: [user("Hi"), assistant("{")] },
      "'output_config.format'",
    ],
    [{ stop_sequences: [""] }, "'stop_sequences[0]'"],
    [{ stop_sequences: Array(65).fill("x") }, "'stop_sequences'"],
    [{ mcp_servers: [{ url: "https://a.test" }] }, "'mcp_servers'"],
  ])("%j is a 400 that names %s", async (body, words) => {
    const { callsign, engine } = await startWithEngine();
    const reply = await attemptMessage(callsign, { stream: true, ...body });
    expectError(reply, 400, "invalid_request_error", words);
    expect(engine.requests).toEqual([]);
  });

  it.each([
    ["POST", "/v1/messages", "{", 400, "invalid_request_error", "not valid JSON"],
    ["POST", "/v1/messages", "x".repeat(2000), 413, "request_too_large", "limits.body_bytes"],
    [
      "POST",
      "/v1/messages",
      { messages: [1, 2, 3] },
      400,
      "invalid_request_error",
      "context_items",
    ],
    ["POST", "/v1/messages/batches", {}, 404, "not_found_error", "Unknown route"],
    ["GET", "/v1/messages", undefined, 404, "not_found_error", "Unknown route"],
  ])("to %s %s has Anthropic's form (%#)", async (method, path, body, ...expected) => {
    const callsign = await startCallsign({ limits: { body_bytes: 1000, context_items: 2 } });
    expectError(await callsign.request(method, path, body), ...expected);
  });

  it.each([
    [{ type: "create" }, [user("Hi")]],
    [{ type: "continue", previous_message_id: "msg_1" }, [user([toolResult("a")])]],
  ])(
    "such as the thread %j has the code that makes a tool runner go on",
    async (thread, messages) => {
      const { callsign, engine } = await startWithEngine();
      const { status, error } = await attemptMessage(callsign, { thread, messages });

      expect(status).toBe(400);
      expect(error).toEqual({
        type: "invalid_request_error",
        message: expect.stringContaining("'thread'"),
        details: { error_code: "thread_unsupported_request" },
      });
      expect(engine.requests).toEqual([]);
    },
  );

  it("such as an unknown model is a 404", async () => {
    expectError(await attemptMessage(await startCallsign(), {}), 404, "not_found_error", "'demo'");
  });
});

describe.each(CLIENTS)("for a $client client", ({ stream }) => {
  const failover = { retries: 0 };

  it.each([
    [complaint("Bad seed."), 400, "invalid_request_error"],
    [complaint("Bad seed.", 429), 429, "rate_limit_error"],
    [complaint("Bad seed.", 402), 402, "billing_error"],
    [complaint("Bad seed.", 500), 500, "api_error"],
    [complaint("Bad seed.", 504), 504, "timeout_error"],
    [[{ error: { message: "Bad seed." } }], 500, "api_error"],
  ])("an engine's failure has Anthropic's status (%#)", async (answer, ...expected) => {
    const { callsign } = await startWithEngine([answer], { failover });
    expectError(await attemptMessage(callsign, { stream }), ...expected, "Bad seed.");
  });

  it.each([
    "This model's maximum context length is 4096 tokens. However, your request has 5000 input tokens.",
    "This model's maximum context length is 4096 tokens. However, your messages resulted in 5000 tokens.",
    "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
    "The input (5000 tokens) is longer than the model's context length (4096 tokens).",
    "Input length (5000 tokens) exceeds the maximum allowed length (4096 tokens).",
    "request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it",
    "The input token count (5000) exceeds the maximum number of tokens allowed (4096).",
  ])("the overflow %j has the words that make Claude Code compact", async (message) => {
    const { callsign } = await startWithEngine([complaint(message)]);
    const words = "prompt is too long: 5000 tokens > 4096 maximum";
    expectError(await attemptMessage(callsign, { stream }), 400, "invalid_request_error", words);
  });

  it("an overflow inside the engine's stream is still a 400", async () => {
    const error = { message: "Context size has been exceeded.", code: 400 };
    const { callsign } = await startWithEngine([[{ choices: [{ delta: {} }] }, { error }]]);
    const reply = await attemptMessage(callsign, { stream });
    expectError(reply, 400, "invalid_request_error", "prompt is too long. ");
  });

  it("`max_tokens` is lowered to the room that is left", async () => {
    const tooMany = complaint(
      "This model's maximum context length is 4096 tokens. However, you requested 35000 tokens " +
        "(3000 in the messages, 32000 in the completion).",
    );
    const { callsign, engine } = await startWithEngine([tooMany, textReply()]);
    await createMessage(callsign, { stream, max_tokens: 32_000 });
    expect(engine.lastBody.max_tokens).toBe(1096);
  });
});
