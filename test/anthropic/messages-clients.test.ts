import { describe, expect, it } from "vitest";
import { OLD_CLAUDE, startAnthropic } from "../support/anthropic-engine.ts";
import { calls, messageOf, says, search, thinking } from "../support/anthropic-frames.ts";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { describeWithCorpus, listCorpus, readCorpus } from "../support/corpus.ts";
import { assistant, user } from "../support/items.ts";
import { startShop } from "../support/mcp-server.ts";
import { createMessage, text, toolResult, toolUse, WEATHER_TOOL } from "../support/messages.ts";
import { message, replyOf } from "../support/responses-frames.ts";
import { startResponses } from "../support/responses-upstream.ts";

const MARK = { cache_control: { type: "ephemeral", ttl: "1h" } };
const BETAS = { headers: { "anthropic-beta": "one,two" } };
const SEARCH = { type: "web_search_20260209", name: "web_search", max_uses: 2 };
const FETCH = { type: "web_fetch_20250910", name: "web_fetch", citations: { enabled: true } };

const CITATION = {
  type: "web_search_result_location",
  url: "https://example.com/",
  title: null,
  cited_text: "x",
  encrypted_index: "i",
};
const FETCHED = [
  {
    type: "server_tool_use",
    id: "srvtoolu_f",
    name: "web_fetch",
    input: { url: "https://example.com/" },
  },
  {
    type: "web_fetch_tool_result",
    tool_use_id: "srvtoolu_f",
    content: { type: "web_fetch_result", url: "https://example.com/" },
  },
];
const SERVER_BLOCKS = [
  ...search("weather"),
  ...FETCHED,
  text("It is "),
  text("warm.", { citations: [CITATION] }),
];

const OWN_REQUEST = {
  system: [text("x-anthropic-billing-header: cc_version=1"), text("Help.", MARK)],
  tools: [
    { ...WEATHER_TOOL, input_examples: [{ city: "Oslo" }], ...MARK },
    { ...WEATHER_TOOL, name: "found", defer_loading: true },
    { ...WEATHER_TOOL, name: "hidden", defer_loading: true },
    { type: "bash_20250124", name: "bash" },
    { type: "code_execution_20260120", name: "code_execution" },
    SEARCH,
  ],
  messages: [
    user([
      {
        type: "document",
        title: "T",
        source: { type: "text", media_type: "text/plain", data: "D" },
        citations: { enabled: true },
      },
      { type: "container_upload", file_id: "file_1" },
      text("Hi"),
    ]),
    assistant([
      { type: "compaction", content: "So far." },
      text("Looking."),
      toolUse("a"),
      { ...toolUse("b"), ...MARK },
    ]),
    user([
      toolResult("a", [{ type: "tool_reference", tool_name: "found" }]),
      toolResult("b", "No.", { is_error: true, ...MARK }),
      text("More."),
    ]),
  ],
  thinking: { type: "adaptive", display: "omitted" },
  output_config: { effort: "high", task_budget: { type: "tokens", total: 9 } },
  context_management: { edits: [{ type: "clear_thinking_20251015", keep: "all" }] },
  metadata: { user_id: "u" },
  service_tier: "standard_only",
};

describe("a Messages client's request", () => {
  it("reaches Anthropic as it was written, with its betas after the configured ones", async () => {
    const { callsign, engine } = await startAnthropic([says()], {
      upstream: { headers: { "Anthropic-Beta": "own" } },
    });
    const fallbacks = [{ model: "another" }];
    await createMessage(callsign, { ...OWN_REQUEST, fallbacks }, BETAS);

    expect(engine.lastBody).toEqual({
      ...OWN_REQUEST,
      model: "test-model",
      max_tokens: 1000,
      stream: true,
    });
    expect(engine.requests.map(({ headers }) => headers["anthropic-beta"])).toEqual([
      "own,one,two",
    ]);
  });

  it("is counted by Anthropic as it was written", async () => {
    const { callsign, engine } = await startAnthropic([]);
    await createMessage(callsign, OWN_REQUEST, { ...BETAS, path: "/v1/messages/count_tokens" });
    expect([engine.refusals, engine.lastBody.messages]).toEqual([[], OWN_REQUEST.messages]);
  });

  it("is made plain for an engine that only has the route", async () => {
    const { callsign, engine } = await startAnthropic([says()], {
      upstream: { profile: "llama.cpp" },
      model: OLD_CLAUDE,
    });
    await createMessage(callsign, OWN_REQUEST, BETAS);

    expect(engine.lastBody.tools.map(({ name }) => name)).toEqual(["get_weather", "bash", "found"]);
    expect(JSON.stringify(engine.requests)).not.toMatch(
      /cache_control|billing|anthropic-beta|"compaction"|tool_reference/,
    );
  });

  it("has its search run by the bound one", async () => {
    const mcp = {
      servers: { shop: { url: (await startShop()).url } },
      web_search: { server: "shop", tool: "price" },
    };
    const { callsign, engine } = await startAnthropic([says()], { mcp });
    await createMessage(callsign, { tools: [SEARCH] });
    expect(engine.lastBody.tools).toMatchObject([{ name: "web_search", input_schema: {} }]);
  });

  it.each([
    [true, ["get_weather", "code_execution"]],
    [false, ["get_weather"]],
    [["anthropic:advisor"], ["get_weather", "advisor"]],
  ])("gets only the server tools that `hosted_tools: %j` allows", async (hosted_tools, names) => {
    const advisor = { type: "advisor_20260301", name: "advisor", model: "another" };
    const code = { type: "code_execution_20260120", name: "code_execution", defer_loading: true };
    const { callsign, engine } = await startAnthropic([says()], { upstream: { hosted_tools } });
    await createMessage(callsign, { tools: [WEATHER_TOOL, advisor, code] });
    expect(engine.lastBody.tools.map(({ name }) => name)).toEqual(names);
  });

  it("keeps a server tool's call while that tool goes on calling the client's", async () => {
    const running = {
      type: "server_tool_use",
      id: "srvtoolu_c",
      name: "code_execution",
      input: {},
    };
    const messages = [
      user("Hi"),
      assistant([running, toolUse("a")]),
      user([toolResult("a")]),
      assistant([toolUse("b")]),
      user([toolResult("b")]),
    ];
    const { callsign, engine } = await startAnthropic([says()]);
    await createMessage(callsign, { messages });
    expect(engine.lastBody.messages[1].content[0]).toEqual(running);
  });

  it("keeps the mark of a message that held only a counter", async () => {
    const counter = { role: "system", content: [text("<total_tokens>9</total_tokens>", MARK)] };
    const { callsign, engine } = await startAnthropic([says()]);
    await createMessage(callsign, { messages: [user("Hi"), counter] });
    expect(engine.lastBody.messages).toEqual([user([text("Hi", MARK)])]);
  });

  it("gets marks for the cache only if it has none", async () => {
    const { callsign, engine } = await startAnthropic([says()]);
    await createMessage(callsign, {});
    expect(engine.lastBody.messages[0].content[0].cache_control).toBeDefined();
    await createMessage(callsign, MARK);
    expect(engine.lastBody).toMatchObject({ ...MARK, messages: [user([text("Hi")])] });
    expect(engine.lastBody.messages[0].content[0].cache_control).toBeUndefined();
  });

  it("has its adaptive thinking made a budget for a model that refuses it", async () => {
    const { callsign, engine } = await startAnthropic([says()], { model: OLD_CLAUDE });
    await createMessage(callsign, {
      max_tokens: 32_000,
      thinking: { type: "adaptive" },
      output_config: { effort: "low" },
    });
    expect([engine.lastBody.thinking, engine.lastBody.output_config]).toEqual([
      { type: "enabled", budget_tokens: 2048 },
      undefined,
    ]);
  });

  it.each([
    [OLD_CLAUDE, "sunny."],
    [undefined, "It is sunny."],
  ])("has its prefill continued or asked for, as the model allows", async (model, said) => {
    const { callsign } = await startAnthropic([says(model ? " sunny." : said)], { model });
    const { content } = await createMessage(callsign, {
      messages: [user("Hi"), assistant("It is")],
    });
    expect(content).toEqual([text(" sunny.")]);
  });

  it("has a search of another model's shown as a call, without its citations", async () => {
    const id = `srvtoolu_ws_${"0".repeat(32)}`;
    const [use, result] = search("weather");
    const page = { ...result.content[0], encrypted_content: "text:Warm" };
    const own = [
      { ...use, id },
      { ...result, tool_use_id: id, content: [page] },
      text("Warm.", { citations: [{ ...CITATION, encrypted_index: "" }] }),
    ];
    const { callsign, engine } = await startAnthropic([says()]);
    await createMessage(callsign, { messages: [user("Hi"), assistant(own), user("More")] });

    expect(engine.refusals).toEqual([]);
    expect(engine.lastBody.messages[2].content).toMatchObject([
      { type: "tool_result", content: [text("Warm")] },
    ]);
  });
});

describe.each([true, false])("Anthropic's reply to a Messages client (stream: %s)", (stream) => {
  it("has the blocks of its own tools as they came, and gets them back so", async () => {
    const usage = {
      input_tokens: 1,
      output_tokens: 2,
      cache_read_input_tokens: 3,
      server_tool_use: { web_search_requests: 1 },
    };
    const fields = { usage, container: { id: "container_1" } };
    const blocks = SERVER_BLOCKS.toSpliced(2, 0, thinking("Hm."));
    const { callsign, engine } = await startAnthropic([messageOf(blocks, fields), says()]);
    const body = { tools: [SEARCH, FETCH], stream };

    const reply = await createMessage(callsign, body);
    expect(reply.content.toSpliced(2, 1)).toEqual(SERVER_BLOCKS);
    expect(reply).toMatchObject({ ...fields, stop_reason: "end_turn" });

    await createMessage(callsign, {
      ...body,
      messages: [user("Hi"), assistant(reply.content), user("More")],
    });
    expect(engine.refusals).toEqual([]);
    expect(engine.lastBody.messages[1].content).toEqual(
      blocks.with(2, thinking("Hm.", expect.any(String))),
    );
  });

  it.each([
    [{ stop_reason: "refusal", stop_details: { type: "refusal", category: "cyber" } }, {}],
    [{ stop_reason: "model_context_window_exceeded" }, {}],
    [{ stop_reason: "stop_sequence", stop_sequence: "END" }, {}],
    [{ stop_reason: "unheard_of" }, { stop_reason: "max_tokens" }],
  ])("ends with %j", async (fields, changes) => {
    const { callsign } = await startAnthropic([messageOf([text("Half")], fields)]);
    const reply = await createMessage(callsign, { stream, stop_sequences: ["END", "\n\n"] });
    expect(reply).toMatchObject({ ...fields, ...changes });
  });

  it("has a call of a tool that Anthropic defines", async () => {
    const { callsign, engine } = await startAnthropic([
      calls("computer", { action: "zoom", region: [1] }),
    ]);
    const tools = [{ type: "computer_20251124", name: "computer", display_width_px: 9 }];
    expect((await createMessage(callsign, { stream, tools })).stop_reason).toBe("tool_use");
    expect(engine.requests.map(({ body }) => body.tools)).toMatchObject([tools]);
  });
});

describe("a history with the blocks of Anthropic's tools", () => {
  it.each([
    ["chat", () => startWithEngine([textReply()])],
    ["responses", () => startResponses([replyOf(message())])],
  ])("reaches a %s upstream as calls and their outputs", async (_, start) => {
    const { callsign, engine } = await start();
    await createMessage(callsign, {
      messages: [user("Hi"), assistant(SERVER_BLOCKS), user("More")],
    });

    const sent = JSON.stringify(engine.lastBody);
    expect(sent).toMatch(/web_search.*A page.*web_fetch.*It is warm\./);
    expect(sent).not.toMatch(/anthropic:|theirs/);
    expect(await callsign.repairs()).toEqual({});
  });
});

describe("a history that Anthropic has compacted", () => {
  it("reaches another model with its summary", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const compacted = assistant([{ type: "compaction", content: "So far." }, text("Ok.")]);
    await createMessage(callsign, { messages: [compacted, user("More")] });
    expect(engine.lastBody.messages).toEqual([
      user(expect.stringContaining("So far.")),
      assistant("Ok."),
      user("More"),
    ]);
  });
});

describeWithCorpus("a real agent's request", () => {
  it.each(listCorpus("agents"))("in %s is accepted by Anthropic's rules", async (name) => {
    const { url, headers, body } = JSON.parse(readCorpus("agents", name));
    const { callsign } = await startAnthropic([says()]);
    const own = Object.entries(headers).filter(([header]) => /^anthropic-/.test(header));
    const reply = await callsign.request("POST", url, body, { headers: Object.fromEntries(own) });
    expect(reply.text).toMatch(url.includes("count_tokens") ? /input_tokens/ : /Sunny/);
  });
});
