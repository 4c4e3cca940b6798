import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { assistant, call, output, tool, user, WEATHER } from "../support/items.ts";

async function render(request, upstream = {}) {
  const { callsign, engine } = await startWithEngine([textReply("{}")], { upstream });
  await callsign.create({ input: "Hi", ...request });
  return engine.lastBody;
}

const PNG = "data:image/png;base64,AAAA";
const SCHEMA = { type: "object", properties: { ok: { type: "boolean" } } };

describe("the request that a Chat Completions engine gets", () => {
  it("holds nothing that the client did not ask for", async () => {
    expect(await render({ metadata: { a: "b" }, tools: [], tool_choice: "auto" })).toEqual({
      model: "test-model",
      messages: [user("Hi")],
      stream: true,
      stream_options: { include_usage: true },
    });
  });

  it.each([
    [{ max_output_tokens: 7 }, { max_tokens: 7 }],
    [{ temperature: 0, top_p: 0.5 }],
    [{ presence_penalty: 1, frequency_penalty: -1 }],
    [{ reasoning: { effort: "high" } }, { reasoning_effort: "high" }],
    [{ top_logprobs: 3 }, { logprobs: true, top_logprobs: 3 }],
    [{ include: ["message.output_text.logprobs"] }, { logprobs: true }],
    [{ text: { format: { type: "json_object" } } }, { response_format: { type: "json_object" } }],
    [
      { text: { format: { type: "json_schema", name: "x", schema: SCHEMA, strict: true } } },
      { response_format: { type: "json_schema", json_schema: { schema: SCHEMA, strict: true } } },
    ],
  ])("carries %j", async (options, expected = options) => {
    expect(await render(options)).toMatchObject(expected);
  });

  it.each([
    ["flat", WEATHER],
    [
      "nested",
      { type: "function", function: { name: WEATHER.name, parameters: WEATHER.parameters } },
    ],
  ])("nests a %s function definition", async (_, definition) => {
    expect((await render({ tools: [definition] })).tools).toEqual([
      { type: "function", function: { name: "get_weather", parameters: WEATHER.parameters } },
    ]);
  });

  it("uses the upstream's name for the model, and its key", async () => {
    const upstream = { models: { "test-model": "Qwen/Qwen3-8B" }, api_key: "engine-key" };
    const { callsign, engine } = await startWithEngine([textReply()], { upstream });

    expect((await callsign.create({ input: "Hi" })).model).toBe("test-model");
    expect(engine.requests[0]).toMatchObject({
      url: "/v1/chat/completions",
      headers: { authorization: "Bearer engine-key" },
      body: { model: "Qwen/Qwen3-8B" },
    });
  });

  it("is not streamed when it has tools and stream_tools is off", async () => {
    expect((await render({ tools: [tool("f")] }, { stream_tools: false })).stream).toBe(false);
    expect((await render({}, { stream_tools: false })).stream).toBe(true);
  });
});

describe("the messages that a Chat Completions engine gets", () => {
  const messagesFor = async (input, rest = {}) => (await render({ input, ...rest })).messages;
  const rolesFor = async (input) => (await messagesFor(input)).map(({ role }) => role);

  it("start with one system message, and keep a later one in place as user text", async () => {
    const input = [
      { role: "developer", content: "Two" },
      { role: "system", content: "Three" },
      user("Hi"),
      { role: "developer", content: "Later" },
    ];
    expect(await messagesFor(input, { instructions: "One" })).toEqual([
      { role: "system", content: "One\n\nTwo\n\nThree" },
      user("Hi"),
      user("Later"),
    ]);
  });

  it("pass images and files on without fetching them", async () => {
    const content = [
      { type: "input_text", text: "See" },
      { type: "input_image", image_url: "https://example.invalid/a.png", detail: "low" },
      { type: "input_image", image_url: PNG },
      { type: "input_file", filename: "a.pdf", file_data: "data:application/pdf;base64,AAAA" },
    ];
    expect((await messagesFor([user(content)]))[0].content).toEqual([
      { type: "text", text: "See" },
      { type: "image_url", image_url: { url: "https://example.invalid/a.png", detail: "low" } },
      { type: "image_url", image_url: { url: PNG } },
      { type: "file", file: { filename: "a.pdf", file_data: "data:application/pdf;base64,AAAA" } },
    ]);
  });

  it("put an image from a tool in a user message after all the results", async () => {
    const picture = output("a", [{ type: "input_image", image_url: PNG }]);
    const messages = await messagesFor([user("Hi"), call("a"), call("b"), picture, output("b")]);

    expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "tool", "user"]);
    expect(messages[2].content).not.toContain("AAAA");
    expect(messages[4].content).toContainEqual({ type: "image_url", image_url: { url: PNG } });
  });

  it.each([
    ["the model's text", [call("a"), assistant("Wait"), output("a")], []],
    ["a user's message", [call("a"), user("More"), output("a")], ["user"]],
  ])("bring an output to its call across %s", async (_, items, after) => {
    expect(await rolesFor([user("Hi"), ...items])).toEqual(["user", "assistant", "tool", ...after]);
  });

  it("keep successive turns of calls apart, though they reuse a call_id", async () => {
    const turns = [call("a"), output("a", "first"), call("a"), output("a", "second")];
    const [, first, one, second, two] = await messagesFor([user("Hi"), ...turns]);

    expect([one.content, two.content]).toEqual(["first", "second"]);
    expect(one.tool_call_id).toBe(first.tool_calls[0].id);
    expect(two.tool_call_id).toBe(second.tool_calls[0].id);
    expect(two.tool_call_id).not.toBe(one.tool_call_id);
  });

  it("hash call ids that are too long, and keep apart two that start alike", async () => {
    const [one, two] = ["1", "2"].map((end) => "x".repeat(80) + end);
    const messages = await messagesFor([
      user("Hi"),
      call(one),
      call(two),
      output(two),
      output(one),
    ]);
    const ids = messages[1].tool_calls.map(({ id }) => id);

    expect(ids.join(" ")).toMatch(/^(\w{1,40}) (?!\1)\w{1,40}$/);
    expect(messages.slice(2).map(({ tool_call_id }) => tool_call_id)).toEqual(ids);
  });

  it.each([
    ['{"city": "Par', { invalid_json: '{"city": "Par' }],
    ["[1]", { invalid_json: "[1]" }],
    ["", {}],
  ])("turn the old arguments %j into an object, which engines demand", async (args, rendered) => {
    const messages = await messagesFor([user("Hi"), call("a", args), output("a")]);
    expect(JSON.parse(messages[1].tool_calls[0].function.arguments)).toEqual(rendered);
  });

  it("leave out old items that Chat Completions cannot express", async () => {
    const search = { type: "web_search_call", id: "ws_1", status: "completed" };
    const thought = { type: "reasoning", summary: [] };
    const input = [user("Hi"), search, assistant("Found"), user("So?"), thought, user("Well?")];
    expect(await rolesFor(input)).toEqual(["user", "assistant", "user", "user"]);
  });
});

describe("what a Chat Completions engine cannot honour", () => {
  it.each([
    ["input", { input: [user([{ type: "input_image", file_id: "file_1" }])] }],
    ["reasoning.mode", { input: "Hi", reasoning: { mode: "pro" } }],
    ["moderation", { input: "Hi", moderation: { model: "omni" } }],
    ["tool_choice", { input: "Hi", tools: [{ type: "web_search" }], tool_choice: "required" }],
  ])("is a 400 that names %s", async (param, request) => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const { status, error } = await callsign.attempt({ ...request, stream: true });

    expect([status, error.code, error.param]).toEqual([400, "unsupported_parameter", param]);
    expect(engine.requests).toEqual([]);
  });

  it("is left out, and named in a header and the log, when it is a hosted tool", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const tools = [{ type: "web_search" }, WEATHER];
    const { headers, response } = await callsign.stream({ input: "Hi", tools });

    expect(engine.lastBody.tools).toHaveLength(1);
    expect(response.tools).toHaveLength(2);
    expect(headers.get("x-callsign-omitted-tools")).toBe("web_search");
    expect(callsign.logs).toContainEqual(expect.objectContaining({ omitted_tools: "web_search" }));
  });
});
