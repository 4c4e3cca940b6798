import { describe, expect, it } from "vitest";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import {
  attemptChat,
  CHAT_WEATHER,
  calling,
  createChat,
  resultOf,
  toolCall,
} from "../support/chat-completions.ts";
import { callReply, textReply } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { assistant, user } from "../support/items.ts";
import { message, replyOf } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";

const RELAYED_FOR = "x-callsign-relayed-for";
const IGNORED = "x-callsign-ignored-fields";
const OWN_ANSWER = '{ "as":  "it came" }';

const withFunction = (fields) => ({
  tools: [{ type: "function", function: { ...CHAT_WEATHER.function, ...fields } }],
});

/** What the engine is sent for a request that goes through the run. */
async function sentFor(body, upstream, answer = textReply("{}")) {
  const { callsign, engine } = await startWithEngine([answer], { upstream });
  const { headers } = await createChat(callsign, body);
  expect(headers.get(RELAYED_FOR)).toBeNull();
  return engine.lastBody;
}

describe("a request with tools", () => {
  it("keeps its options, and the fields that only the engine knows", async () => {
    const options = {
      temperature: 0.5,
      top_k: 3,
      seed: 7,
      stop: ["END"],
      parallel_tool_calls: false,
      reasoning_effort: "high",
      chat_template_kwargs: { enable_thinking: false },
      logit_bias: { 5: -100 },
      cache_prompt: false,
      provider: { order: ["a"] },
      constructor: "text",
      store: true,
      web_search_options: {},
    };
    expect(await sentFor({ ...options, max_completion_tokens: 9 })).toMatchObject({
      ...options,
      max_tokens: 9,
    });
  });

  it("is fitted to the upstream's profile and `body`", async () => {
    const upstream = { profile: "mistral", body: { safe_prompt: true }, fields: { own: "omit" } };
    const sent = await sentFor({ seed: 7, own: 1, store: false }, upstream);
    expect(Object.keys(sent).sort()).toEqual([
      "messages",
      "model",
      "random_seed",
      "safe_prompt",
      "stream",
      "tools",
    ]);
  });

  it("has the text of reasoning whose seal is another server's sent on", async () => {
    const reasoning_details = [{ type: "reasoning.encrypted", data: "cs1.AAAA" }];
    const called = { ...calling(toolCall("a")), reasoning_content: "Hm." };
    const messages = [user("Hi"), { ...called, reasoning_details }, resultOf("a")];
    expect((await sentFor({ messages })).messages[1]).toEqual(called);
  });

  it("is sent unstreamed to an engine that refuses to stream", async () => {
    const whole = { choices: [{ message: assistant("Sunny."), finish_reason: "stop" }] };
    const answer = (response, { stream }) =>
      (stream ? status(400, "Streaming is not supported with tools") : status(200, whole))(
        response,
      );
    expect((await sentFor({}, {}, answer)).stream).toBe(false);
  });

  it("keeps every kind of message", async () => {
    const image = {
      type: "image_url",
      image_url: { url: "https://example.com/a.png", detail: "low" },
    };
    const file = { type: "file", file: { filename: "a.pdf", file_id: "file-1" } };
    const asked = user([{ type: "text", text: "Look." }, image, file]);
    const own = { own: [1] };
    const messages = [
      { role: "developer", content: [{ type: "text", text: "Be brief." }] },
      asked,
      { ...calling(toolCall("a", own), toolCall("b")), ...own, refusal: null, annotations: [] },
      { ...resultOf("b", [{ type: "text", text: "Second." }]), name: "get_weather" },
      resultOf("a", "First."),
      assistant([{ type: "refusal", refusal: "No." }]),
      user("Why?"),
    ];

    expect((await sentFor({ messages })).messages).toEqual([
      { role: "system", content: "Be brief." },
      asked,
      { ...calling(toolCall("a", own), toolCall("b")), ...own },
      resultOf("a", "First."),
      resultOf("b", "Second."),
      assistant("No."),
      user("Why?"),
    ]);
  });

  it.each([
    "required",
    { type: "function", function: { name: "get_weather" } },
    { type: "allowed_tools", allowed_tools: { mode: "required", tools: [CHAT_WEATHER] } },
  ])("gets the call that the tool_choice %j demands, or an error", async (tool_choice) => {
    expect((await sentFor({ tool_choice }, {}, callReply("Oslo"))).tool_choice).toBe("required");

    const { callsign } = await startWithEngine([textReply()]);
    expect((await attemptChat(callsign, { tool_choice })).error.code).toBe("tool_choice_violated");
  });

  it("has a strict format checked, whose error names `response_format`", async () => {
    const json_schema = { name: "n", strict: true, schema: { type: "object", required: ["a"] } };
    const { callsign } = await startWithEngine([textReply("{}")]);
    const { error } = await attemptChat(callsign, {
      response_format: { type: "json_schema", json_schema },
    });
    expect(error.code).toBe("text_format_violated");
    expect(JSON.stringify(error)).not.toContain("text.format");
  });
});

/** Requests that some engine accepts, each with the field that the run cannot carry. */
const REFUSED_BY_THE_RUN = [
  ["n", { n: 2 }],
  ["body", Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`field_${at}`, 1]))],
  ["temperature", { temperature: 3 }],
  ["max_tokens", { max_tokens: -1 }],
  ["reasoning_effort", { reasoning_effort: "default" }],
  ["modalities[1]", { modalities: ["text", "audio"] }],
  ["functions", { functions: [{ name: "f" }] }],
  ["response_format.type", { response_format: { type: "structural_tag" } }],
  ["tools[0].type", { tools: [{ type: "custom", custom: { name: "f" } }] }],
  ["tools[0].function.name", withFunction({ name: "files/read" })],
  ["tools[1].function.name", { tools: [CHAT_WEATHER, CHAT_WEATHER] }],
  ["tool_choice", { tool_choice: { type: "function", function: { name: "other" } } }],
  ["messages[0].role", { messages: [{ role: "ipython", content: "" }] }],
  ["messages[0].content[0].type", { messages: [user([{ type: "video_url", video_url: {} }])] }],
  ["messages[1].tool_call_id", { messages: [user("Hi"), resultOf("a")] }],
  ["messages[0].tool_calls[0].id", { messages: [calling(toolCall("a")), user("Stop.")] }],
  [
    "messages[0].tool_calls[1].id",
    { messages: [calling(toolCall("a"), toolCall("a")), resultOf("a")] },
  ],
];

const LOST_IN_THE_RUN = [
  ["stream_options.continuous_usage_stats", { stream_options: { continuous_usage_stats: true } }],
  [
    "messages[0].content[0].image_url.patches",
    { messages: [user([{ type: "image_url", image_url: { url: "data:,", patches: 2 } }])] },
  ],
  [
    "messages[0].tool_calls[0].function.signature",
    {
      messages: [
        calling(toolCall("a", { function: { name: "f", signature: "s" } })),
        resultOf("a"),
      ],
    },
  ],
  ["return_token_ids", { return_token_ids: true }],
  ["messages[0].name", { messages: [{ ...user("Hi"), name: "Ann" }] }],
  [
    "messages[0].content[0].cache_control",
    { messages: [user([{ type: "text", text: "Hi", cache_control: { type: "ephemeral" } }])] },
  ],
  ["tools[0].function.examples", withFunction({ examples: [1] })],
];

describe("a request that the run cannot carry", () => {
  it.each([
    ...REFUSED_BY_THE_RUN,
    ...LOST_IN_THE_RUN,
    ["logprobs", { logprobs: true }],
    ["messages[1]", { messages: [user("Hi"), assistant("Well")] }],
  ])("because of %s is relayed as it is", async (field, body) => {
    const { callsign, engine } = await startWithEngine([status(200, OWN_ANSWER)]);
    const { text, headers } = await createChat(callsign, body);

    expect([text, headers.get(RELAYED_FOR)]).toEqual([OWN_ANSWER, field]);
    expect(engine.requests.map((each) => each.body)).toEqual([
      { model: "test-model", messages: [user("Hi")], tools: [CHAT_WEATHER], ...body },
    ]);
  });

  it.each(REFUSED_BY_THE_RUN)(
    "because of %s is a 400 where nothing can be relayed",
    async (param, body) => {
      const { status, error } = await attemptChat(await startCallsign(), {
        model: "demo",
        ...body,
      });
      expect([status, error.type, error.param]).toEqual([400, "invalid_request_error", param]);
    },
  );

  it.each([...LOST_IN_THE_RUN, ["logit_bias", { logit_bias: { 5: 1 } }], ["a?b", { "a\nb": 1 }]])(
    "is served without %s where nothing can be relayed, and a header says so",
    async (field, body) => {
      const { headers } = await createChat(await startCallsign(), { model: "demo", ...body });
      expect(headers.get(IGNORED)).toBe(field);
    },
  );

  it("because the profile refuses an option is relayed, and counts once against a rate", async () => {
    const settings = { upstream: { profile: "ollama" }, tenant_limits: { requests_per_minute: 1 } };
    const { callsign } = await startWithEngine([status(200, OWN_ANSWER)], settings);
    expect((await createChat(callsign, { top_k: 3 })).headers.get(RELAYED_FOR)).toBe("top_k");
    expect((await attemptChat(callsign, { n: 2 })).status).toBe(429);
  });

  it("because another protocol has no place for an engine's field is relayed", async () => {
    const { callsign, engine } = await startResponses([
      replyOf(message()),
      status(200, OWN_ANSWER),
    ]);
    await createChat(callsign, { store: true, metadata: { a: "b" } });
    await createChat(callsign, { logit_bias: { 5: 1 } });
    expect(engine.requests.map(({ url }) => url)).toEqual([
      "/v1/responses",
      "/v1/chat/completions",
    ]);
  });

  it.each([
    ["model", { model: undefined }],
    ["messages", { messages: undefined }],
    ["messages", { messages: "Hi" }],
    ["messages[0]", { messages: ["Hi"] }],
    ["messages[0].role", { messages: [{ content: "Hi" }] }],
    ["tools", { tools: CHAT_WEATHER }],
    ["tools[0].function", { tools: [{ type: "function", name: "f" }] }],
    ["tools[0].function.name", withFunction({ name: undefined })],
  ])("and whose %s no engine could read is a 400", async (param, body) => {
    const { callsign, engine } = await startWithEngine();
    const { status, error } = await attemptChat(callsign, body);
    expect([status, error.param, engine.requests]).toEqual([400, param, []]);
  });
});

describe("an upstream's `chat_completions`", () => {
  it.each([
    ["auto", undefined, "relayed"],
    ["auto", [], "relayed"],
    ["auto", [CHAT_WEATHER], "run"],
    ["relay", [CHAT_WEATHER], "relayed"],
    ["translate", undefined, "run"],
  ])("of %s has a request with the tools %j %s", async (chat_completions, tools, path) => {
    const { callsign, engine } = await startWithEngine([textReply()], {
      upstream: { chat_completions },
    });
    await createChat(callsign, { tools }, { isRelayed: true });
    expect(engine.lastBody.stream ? "run" : "relayed").toBe(path);
  });

  it("of translate refuses what the run cannot carry, by the client's name for the field", async () => {
    const upstream = { chat_completions: "translate", fields: { max_tokens: "refuse" } };
    const { callsign } = await startWithEngine([], { upstream });
    const { error } = await attemptChat(callsign, { max_completion_tokens: 5 });
    expect(error.param).toBe("max_completion_tokens");
    expect(error.message).toContain("'max_completion_tokens'");
  });

  it("of translate on a fallback lets a request without tools reach that fallback", async () => {
    const [first, second] = [
      await startEngine(status(500, "Oops")),
      await startEngine(replyOf(message())),
    ];
    const models = ["test-model"];
    const callsign = await startCallsign({
      upstreams: [
        { name: "first", urls: [first.url], models },
        {
          name: "second",
          urls: [second.url],
          models,
          protocol: "responses",
          chat_completions: "translate",
        },
      ],
    });
    expect((await createChat(callsign, { tools: undefined })).message.content).toBe("Sunny.");
  });

  it("cannot be relay for gRPC", async () => {
    const upstreams = [{ urls: ["grpc://127.0.0.1:1"], chat_completions: "relay" }];
    await expect(startCallsign({ upstreams })).rejects.toThrow(/chat_completions.*no route/);
  });
});
