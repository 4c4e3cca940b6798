import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callsReply, textReply } from "../support/chat-frames.ts";
import { assistant, user } from "../support/items.ts";
import {
  attemptMessage,
  createMessage,
  text,
  toolResult,
  toolUse,
  WEATHER_TOOL,
} from "../support/messages.ts";
import { message, replyOf } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";

const system = (content) => ({ role: "system", content });
const CACHED = { cache_control: { type: "ephemeral" } };

/** What a Chat Completions engine is sent for this request. */
async function sentFor(body, { answer = textReply(), upstream } = {}) {
  const { callsign, engine } = await startWithEngine([answer], { upstream });
  await createMessage(callsign, body);
  return engine.requests.findLast(({ method }) => method === "POST").body;
}

const offered = ({ tools = [] }) => tools.map((tool) => tool.function.name);

describe("a request's options", () => {
  it.each([
    [
      { temperature: 0.5, top_p: 0.9, top_k: 4 },
      { temperature: 0.5, top_p: 0.9, top_k: 4 },
    ],
    [{ max_tokens: 77 }, { max_tokens: 77 }],
    [{ thinking: { type: "disabled" } }, { reasoning_effort: "none" }],
    [{ thinking: { type: "between_tools" } }, { reasoning_effort: "none" }],
    [{ thinking: { type: "enabled", budget_tokens: 1024 } }, { reasoning_effort: "low" }],
    [{ thinking: { type: "enabled", budget_tokens: 8192 } }, { reasoning_effort: "medium" }],
    [{ thinking: { type: "enabled", budget_tokens: 32_000 } }, { reasoning_effort: "high" }],
    [
      { thinking: { type: "enabled", budget_tokens: 1024 }, output_config: { effort: "max" } },
      { reasoning_effort: "max" },
    ],
  ])("%j reach the engine as %j", async (given, sent) => {
    expect(await sentFor(given)).toMatchObject(sent);
  });

  it("leave the effort to the engine when thinking is adaptive, and send nothing else", async () => {
    const sent = await sentFor({
      thinking: { type: "adaptive" },
      metadata: { user_id: "u" },
      x: 1,
    });
    expect(Object.keys(sent)).toEqual([
      "model",
      "messages",
      "stream",
      "stream_options",
      "max_tokens",
    ]);
  });

  it("follow the profile", async () => {
    const { callsign } = await startWithEngine([], { upstream: { profile: "openai" } });
    const { status, error } = await attemptMessage(callsign, { top_k: 4 });
    expect([status, error.message]).toEqual([400, expect.stringContaining("'top_k'")]);
  });

  const format = { type: "json_schema", schema: { type: "object", required: ["a"] } };
  it.each([{ output_config: { format } }, { output_format: format }])(
    "make %j a strict format",
    async (body) => {
      const sent = await sentFor(body, { answer: textReply('{"a":1}') });
      expect(sent.response_format.json_schema).toMatchObject({
        schema: format.schema,
        strict: true,
      });
    },
  );

  it("call no model for `max_tokens: 0`", async () => {
    const { callsign, engine } = await startWithEngine();
    const reply = await createMessage(callsign, { max_tokens: 0, stream: true });
    expect([reply.content, reply.stop_reason, engine.requests]).toEqual([[], "max_tokens", []]);
  });
});

describe("a request's tools", () => {
  const tools = [WEATHER_TOOL, { ...WEATHER_TOOL, name: "other", type: "custom" }];

  it.each([
    [{ type: "auto" }, ["get_weather", "other"], undefined],
    [{ type: "any" }, ["get_weather", "other"], "required"],
    [{ type: "tool", name: "get_weather" }, ["get_weather"], "required"],
    [{ type: "none" }, [], undefined],
  ])("follow the choice %j", async (tool_choice, names, choice) => {
    const answer = names.length > 0 ? callsReply(["get_weather"]) : textReply();
    const sent = await sentFor({ tools, tool_choice }, { answer });
    expect([offered(sent), sent.tool_choice]).toEqual([names, choice]);
  });

  it("are called one at a time under `disable_parallel_tool_use`", async () => {
    const { callsign } = await startWithEngine([callsReply(["get_weather"], ["other"])]);
    const tool_choice = { type: "auto", disable_parallel_tool_use: true };
    const { content } = await createMessage(callsign, { tools, tool_choice });
    expect(content.map(({ name }) => name)).toEqual(["get_weather"]);
  });

  it("keep `strict` and their examples", async () => {
    const fields = { description: "Looks.", strict: true, input_examples: [{ city: "Oslo" }] };
    expect((await sentFor({ tools: [{ ...WEATHER_TOOL, ...fields }] })).tools[0].function).toEqual({
      name: "get_weather",
      description: 'Looks.\nExample input: {"city":"Oslo"}',
      parameters: WEATHER_TOOL.input_schema,
      strict: true,
    });
  });

  it.each([
    ["bash_20250124", "bash", "command"],
    ["text_editor_20250728", "str_replace_based_edit_tool", "old_str"],
    ["memory_20250818", "memory", "new_path"],
  ])("get a schema for %s", async (type, name, field) => {
    const [{ function: sent }] = (await sentFor({ tools: [{ type, name }] })).tools;
    expect([sent.name, field in sent.parameters.properties]).toEqual([name, true]);
  });

  describe.each([
    ["chat", () => startWithEngine([textReply()])],
    ["responses", () => startResponses([replyOf(message())])],
  ])("that only Anthropic runs, on a %s upstream,", (_, start) => {
    const fetcher = { type: "web_fetch_20250910", name: "web_fetch" };

    it("are left out beside functions, and named in a header", async () => {
      const { callsign, engine } = await start();
      const { headers } = await attemptMessage(callsign, { tools: [WEATHER_TOOL, fetcher] });
      expect(headers.get("x-callsign-omitted-tools")).toBe("anthropic:web_fetch");
      expect(engine.lastBody.tools).toHaveLength(1);
    });

    it("are refused when the request has no other", async () => {
      const { status, error } = await attemptMessage((await start()).callsign, {
        tools: [fetcher],
      });
      expect([status, error.message]).toEqual([400, expect.stringContaining("web_fetch")]);
    });
  });

  describe("that are deferred", () => {
    const deferred = (name) => ({ ...WEATHER_TOOL, name, defer_loading: true });
    const all = [
      deferred("a"),
      { ...WEATHER_TOOL, name: "ToolSearch" },
      deferred("b"),
      deferred("c"),
    ];
    const search = (id, tool_name) => [
      assistant([toolUse(id, {}, "ToolSearch")]),
      user([toolResult(id, [{ type: "tool_reference", tool_name }])]),
    ];

    it("are hidden until a result refers to them, and then follow in that order", async () => {
      expect(offered(await sentFor({ tools: all }))).toEqual(["ToolSearch"]);

      const messages = [user("Hi"), ...search("1", "c"), ...search("2", "a")];
      const sent = await sentFor({ tools: all, messages });
      expect(offered(sent)).toEqual(["ToolSearch", "c", "a"]);
      expect(sent.messages.at(-1).content).toBe("The tool a is now available.");
    });

    it("are all shown if only Anthropic's own search could find them", async () => {
      const own = { type: "tool_search_tool_regex_20251119", name: "tool_search_tool_regex" };
      expect(offered(await sentFor({ tools: [own, deferred("a")] }))).toEqual(["a"]);
    });
  });
});

describe("a request's messages", () => {
  const png = { type: "base64", media_type: "image/png", data: "AAAA" };
  const image = (url) => ({ type: "image_url", image_url: { url } });

  it.each([
    [{ type: "image", source: png }, [image("data:image/png;base64,AAAA")]],
    [
      { type: "image", source: { type: "url", url: "https://a.test/b" } },
      [image("https://a.test/b")],
    ],
    [
      { type: "document", source: { ...png, media_type: "application/pdf", data: "JVBERi0A/w==" } },
      [
        {
          type: "file",
          file: { filename: "document.pdf", file_data: "data:application/pdf;base64,JVBERi0A/w==" },
        },
      ],
    ],
    [
      { type: "document", title: "Notes", context: "Old.", source: { type: "text", data: "Tea." } },
      "Document: Notes\nOld.\nTea.",
    ],
    [{ type: "document", source: { type: "content", content: [text("A"), text("B")] } }, "A\nB"],
    [
      { type: "search_result", source: "wiki/tea", title: "Tea", content: [text("Hot.")] },
      "Title: Tea\nSource: wiki/tea\nHot.",
    ],
  ])("carry the block %j", async (block, content) => {
    expect((await sentFor({ messages: [user([block])] })).messages).toEqual([user(content)]);
  });

  it.each([
    ["No such city.", { is_error: true }, "Error: No such city."],
    ["No such city.", { status: "failed" }, "Error: No such city."],
    ["Error: 404", { is_error: true }, "Error: 404"],
    [[], { is_error: true }, "Error: The tool failed."],
    [[text("One"), text("Two")], { is_error: false }, "One\nTwo"],
    [null, {}, ""],
  ])("show the result %j with %j as %j", async (content, fields, shown) => {
    const messages = [
      user("Hi"),
      assistant([toolUse("a")]),
      user([toolResult("a", content, fields)]),
    ];
    expect((await sentFor({ messages })).messages.at(-1)).toEqual({
      role: "tool",
      tool_call_id: "a",
      content: shown,
    });
  });

  it("pair results by id, wherever they stand in the turn, and keep their images", async () => {
    const { messages } = await sentFor({
      messages: [
        user("Hi"),
        assistant([text("Looking."), toolUse("a", { city: "Oslo" })]),
        assistant([toolUse("b")]),
        user([text("Hurry."), toolResult("b", [{ type: "image", source: png }])]),
        user([toolResult("a", "cold")]),
      ],
    });
    expect(messages.slice(1)).toMatchObject([
      {
        content: "Looking.",
        tool_calls: [{ id: "a", function: { arguments: '{"city":"Oslo"}' } }, { id: "b" }],
      },
      { tool_call_id: "a", content: "cold" },
      { tool_call_id: "b" },
      { role: "user", content: [{ type: "text" }, image("data:image/png;base64,AAAA")] },
      user("Hurry."),
    ]);
  });

  it("keep both calls when another gateway has used one id twice", async () => {
    const turn = (result) => [assistant([toolUse("a")]), user([toolResult("a", result)])];
    const { messages } = await sentFor({ messages: [user("Hi"), ...turn("one"), ...turn("two")] });
    const results = messages.filter(({ role }) => role === "tool");

    expect(results.map(({ content }) => content)).toEqual(["one", "two"]);
    expect(results[0].tool_call_id).not.toBe(results[1].tool_call_id);
  });

  it("give a running call's later result as text", async () => {
    const { messages } = await sentFor({
      messages: [
        user("Hi"),
        assistant([toolUse("a")]),
        user([toolResult("a", "Started.", { status: "running" })]),
        assistant("Waiting."),
        user([toolResult("a", "Done.", { status: "completed" })]),
      ],
    });
    expect(messages.at(-1)).toEqual(user("A further result of the call a:\nDone."));
  });

  it("render alike whatever Claude Code changes from one request to the next", async () => {
    const billing = (hash) => text(`x-anthropic-billing-header: cc_version=2; cch=${hash};`);
    const left = (count) => `\n\n<total_tokens>${count} tokens left</total_tokens>`;
    const first = await sentFor({
      system: [billing("aa"), text("Be brief."), text(`Use tools.${left(900)}`, CACHED)],
      messages: [user([text("Hi", CACHED)]), system([text("It is May.", CACHED)])],
    });
    const second = await sentFor({
      system: [billing("bb"), text("Be brief.", CACHED), text(`Use tools.${left(700)}`)],
      messages: [user("Hi"), system("It is May."), assistant("Yes?"), user("Go"), system("Rain.")],
    });

    expect(first.messages).toEqual([system("Be brief.\n\nUse tools."), user("Hi\nIt is May.")]);
    expect(second.messages).toEqual([...first.messages, assistant("Yes?"), user("Go\nRain.")]);
  });

  it("keep the text that shares a block with the billing line", async () => {
    const sent = await sentFor({ system: "x-anthropic-billing-header: cch=1;\nBe brief." });
    expect(sent.messages[0]).toEqual(system("Be brief."));
  });

  it("keep a later system message in place, also where the profile would hoist it", async () => {
    const messages = [
      system("Be brief."),
      user("Hi"),
      assistant("Yes?"),
      user("Go"),
      system("Rain."),
    ];
    const sent = await sentFor({ messages }, { upstream: { late_system: "hoist" } });
    expect(sent.messages).toEqual([...messages.slice(0, 3), user("Go\nRain.")]);
  });
});

describe("a history", () => {
  it("has an answer's neighbouring blocks as one text", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const messages = [user("Hi"), assistant([text("The sky "), text("is blue.")]), user("Why?")];
    await createMessage(callsign, { messages });
    expect(engine.lastBody.messages[1].content).toBe("The sky is blue.");
  });

  it.each([
    ["is empty", [user("")], "must have content"],
    ["ends in an empty message", [user("Hi"), assistant("Hello"), user("")], "must have content"],
    ["has too many blocks", [user("Hi"), assistant(Array(5).fill(text("a")))], "context_items"],
  ])("that %s is refused", async (_, messages, cause) => {
    const { callsign } = await startWithEngine([], { limits: { context_items: 5 } });
    const { status, error } = await attemptMessage(callsign, { messages });
    expect([status, error.message]).toEqual([400, expect.stringContaining(cause)]);
  });
});

describe("a refusal", () => {
  it("quotes a client's name as it is, although a field is called so too", async () => {
    const { callsign } = await startWithEngine([], { upstream: { models: ["other"] } });
    const { error } = await attemptMessage(callsign, { model: "instructions" });
    expect(error.message).toContain("The model 'instructions'");
  });
});
