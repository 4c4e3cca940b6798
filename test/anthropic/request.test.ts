import { describe, expect, it } from "vitest";
import {
  NEW_CLAUDE,
  OLD_CLAUDE,
  startAnthropic,
  startAnthropicEngine,
} from "../support/anthropic-engine.ts";
import { calls, says, text } from "../support/anthropic-frames.ts";
import { startCallsign } from "../support/callsign.ts";
import { status } from "../support/engine.ts";
import { assistant, call, output, textOf, user, WEATHER } from "../support/items.ts";

const MARK = { cache_control: { type: "ephemeral" } };
const PNG = "data:image/png;base64,iVBORw0KGgo=";

/** The body that the engine accepts at the first attempt. */
async function sentFor(body, { answer = says("{}"), upstream, model } = {}) {
  const settings = { upstream: { cache_marks: false, ...upstream }, model };
  const { callsign, engine } = await startAnthropic([answer], settings);
  await callsign.create({ input: "Hi", ...body });
  expect(engine.refusals).toEqual([]);
  return engine.lastBody;
}

const objectWith = (properties, fields) => ({ type: "object", properties, ...fields });
const formatOf = (schema, strict) => ({
  text: { format: { type: "json_schema", name: "n", schema, strict } },
});

describe("a history", () => {
  it("has its instructions first, later ones in place, and each reply's results after it", async () => {
    const input = [
      { role: "developer", content: "Be brief." },
      user("Weather?"),
      call("functions.get_weather:0", '{"city":"Oslo"}'),
      assistant("Looking."),
      call("b", "not JSON"),
      output("b", ""),
      output("functions.get_weather:0", "cold"),
      { role: "system", content: "Use Celsius." },
      user(" "),
    ];
    const { system, messages } = await sentFor({ instructions: "Help.", input, tools: [WEATHER] });
    const id = messages[1].content[1].id;

    expect(system).toEqual([text("Help."), text("Be brief.")]);
    expect(messages).toEqual([
      user([text("Weather?")]),
      assistant([
        text("Looking."),
        { type: "tool_use", id, name: "get_weather", input: { city: "Oslo" } },
        { type: "tool_use", id: "b", name: "get_weather", input: { invalid_json: "not JSON" } },
      ]),
      user([
        { type: "tool_result", tool_use_id: id, content: [text("cold")] },
        { type: "tool_result", tool_use_id: "b" },
        text("Use Celsius."),
      ]),
    ]);
  });

  it.each([
    ["begins with a call", [call("a"), output("a")], ["user", "assistant", "user"]],
    ["ends with an answer", [user("Hi"), assistant("Half")], ["user", "assistant", "user"]],
    ["has only instructions", [{ role: "system", content: "Greet." }], ["user"]],
    ["has an empty answer", [user("Hi"), assistant(""), user("Well?")], ["user"]],
    [
      "repeats an id",
      [user("Hi"), call("a"), output("a"), call("a"), output("a")],
      ["user", "assistant", "user", "assistant", "user"],
    ],
  ])("that %s is accepted", async (_, input, roles) => {
    expect((await sentFor({ input })).messages.map(({ role }) => role)).toEqual(roles);
  });

  it("has images and documents, also in a result", async () => {
    const parts = [
      { type: "input_image", image_url: PNG },
      { type: "input_image", image_url: "https://example.com/a.png" },
      { type: "input_file", filename: "a.pdf", file_data: "JVBERi0=" },
      { type: "input_file", file_url: "https://example.com/a.pdf" },
      { type: "input_file", filename: "b.jpg", file_data: "data:image/jpg;base64,/9j/" },
    ];
    const blocks = [
      { type: "image", source: { type: "base64", media_type: "image/png", data: "iVBORw0KGgo=" } },
      { type: "image", source: { type: "url", url: "https://example.com/a.png" } },
      {
        type: "document",
        title: "a.pdf",
        source: { type: "base64", media_type: "application/pdf", data: "JVBERi0=" },
      },
      { type: "document", source: { type: "url", url: "https://example.com/a.pdf" } },
      { type: "image", source: { type: "base64", media_type: "image/jpeg", data: "/9j/" } },
    ];
    const { messages } = await sentFor({ input: [user(parts), call("a"), output("a", parts)] });
    expect([messages[0].content, messages[2].content[0].content]).toEqual([blocks, blocks]);
  });

  it("goes on without an old image that Anthropic refuses", async () => {
    const { callsign, engine } = await startAnthropic([says()]);
    const bitmap = { type: "input_image", image_url: "data:image/bmp;base64,Qk0=" };
    await callsign.create({ input: [user([bitmap]), assistant("Hm."), user("Well?")] });
    expect(JSON.stringify(engine.lastBody)).not.toContain("Qk0=");
  });
});

describe("the prompt cache", () => {
  const input = [user("One"), assistant("A"), user("Two"), call("a"), output("a")];
  const marksIn = (body) => JSON.stringify(body).split("cache_control").length - 1;

  it("is marked after the instructions, at the end, and where the last request ended", async () => {
    const body = await sentFor(
      { instructions: "Help.", input },
      { upstream: { cache_marks: "5m" } },
    );
    expect([
      body.system[0],
      body.messages[2].content[0],
      body.messages[4].content[0],
    ]).toMatchObject([MARK, MARK, MARK]);
    expect(marksIn(body)).toBe(3);
  });

  it("is marked by default, after the tools if there are no instructions", async () => {
    const { callsign, engine } = await startAnthropic([says()]);
    await callsign.create({ input: "Hi", tools: [WEATHER] });
    expect(engine.lastBody).toMatchObject({ tools: [MARK], messages: [{ content: [MARK] }] });
  });

  it("is marked for as long as `cache_marks` says", async () => {
    const { messages } = await sentFor({}, { upstream: { cache_marks: "1h" } });
    expect(messages[0].content[0].cache_control).toEqual({ type: "ephemeral", ttl: "1h" });
  });
});

describe("an effort", () => {
  const ADAPTIVE = { type: "adaptive", display: "summarized" };
  const budget = (budget_tokens) => ({ type: "enabled", budget_tokens });
  const thinkingOf = ({ thinking, output_config }) => [thinking, output_config?.effort];

  it.each([
    [undefined, [undefined, undefined]],
    ["none", [{ type: "disabled" }, undefined]],
    ["minimal", [ADAPTIVE, "low"]],
    ["max", [ADAPTIVE, "max"]],
  ])("of %s is a level for a current model", async (effort, sent) => {
    expect(thinkingOf(await sentFor({ reasoning: { effort } }))).toEqual(sent);
  });

  it.each([
    ["claude-haiku-4-5", {}, budget(16_384)],
    ["claude-sonnet-4-20250514", {}, budget(16_384)],
    ["claude-opus-4-5@20251101", { max_output_tokens: 4000 }, budget(3000)],
    ["anthropic.claude-3-7-sonnet", { max_output_tokens: 1000 }, undefined],
  ])("is a budget below the limit for %s with %j", async (model, body, sent) => {
    const request = { model, reasoning: { effort: "high" }, ...body };
    expect(thinkingOf(await sentFor(request, { model: OLD_CLAUDE }))).toEqual([sent, undefined]);
  });

  it.each([
    ["an old model under another name", OLD_CLAUDE, "alias", "low", [budget(2048), undefined]],
    ["a new model under an old name", NEW_CLAUDE, "claude-haiku-4-5", "low", [ADAPTIVE, "low"]],
    ["a model without the level", NEW_CLAUDE, "alias", "xhigh", [ADAPTIVE, "max"]],
    [
      "a model that always thinks",
      { ...NEW_CLAUDE, thinking: ["adaptive"] },
      "alias",
      "none",
      [undefined, undefined],
    ],
  ])("is learnt from the refusal of %s", async (_, model, name, effort, sent) => {
    const { callsign, engine } = await startAnthropic([says()], { model });
    await callsign.create({ model: name, input: "Hi", reasoning: { effort } });
    expect([thinkingOf(engine.lastBody), engine.refusals.length]).toEqual([sent, 1]);
  });

  it("gives way to a forced call", async () => {
    const body = { reasoning: { effort: "high" }, tools: [WEATHER], tool_choice: "required" };
    const sent = await sentFor(body, { answer: calls("get_weather") });
    expect([...thinkingOf(sent), sent.tool_choice]).toEqual([undefined, "high", { type: "any" }]);
  });
});

describe("the limit on output", () => {
  it.each([
    [{}, {}, 32_000],
    [{ max_output_tokens: 9 }, {}, 9],
    [{}, { max_output_tokens: 100_000 }, 100_000],
    [{}, { body: { max_tokens: 7 } }, 7],
  ])("for %j on an upstream with %j is %i", async (body, upstream, limit) => {
    expect((await sentFor(body, { upstream })).max_tokens).toBe(limit);
  });

  it("is lowered to the model's most, also when the client set none", async () => {
    const { callsign, engine } = await startAnthropic([says()], {
      model: { ...OLD_CLAUDE, maxTokens: 8192 },
    });
    await callsign.create({ input: "Hi" });
    expect(engine.lastBody.max_tokens).toBe(8192);
  });
});

describe("options", () => {
  it("go under Anthropic's names, and sampling only by profile", async () => {
    const body = {
      temperature: 0.5,
      presence_penalty: 0,
      stop: "END",
      user: "ann@example.com",
      prompt_cache_key: "k",
      service_tier: "flex",
    };
    expect(await sentFor(body)).toEqual({
      model: "test-model",
      max_tokens: 32_000,
      stream: true,
      messages: [user([text("Hi")])],
      stop_sequences: ["END"],
      metadata: { user_id: expect.stringMatching(/^[\da-f]{64}$/) },
    });
  });

  it.each([
    ["seed", 1],
    ["frequency_penalty", 1],
    ["top_logprobs", 2],
  ])("such as %s are refused", async (name, value) => {
    const { callsign } = await startAnthropic([says()]);
    const { status, error } = await callsign.attempt({ input: "Hi", [name]: value });
    expect([status, error.param]).toEqual([400, name]);
  });
});

describe("tools", () => {
  const OTHER = { type: "function", name: "other" };
  const allowed = (mode, ...names) => ({
    type: "allowed_tools",
    mode,
    tools: names.map((name) => ({ type: "function", name })),
  });

  it.each([
    [{}, undefined],
    [{ parallel_tool_calls: false }, { type: "auto", disable_parallel_tool_use: true }],
    [{ tool_choice: "none", parallel_tool_calls: false }, { type: "none" }],
    [
      { tool_choice: { type: "function", name: "get_weather" } },
      { type: "tool", name: "get_weather" },
    ],
    [{ tool_choice: allowed("auto", "get_weather") }, undefined],
    [{ tool_choice: allowed("required", "get_weather", "other") }, { type: "any" }],
  ])("all stay in the prompt under %j", async (body, choice) => {
    const answer = body.tool_choice === "none" ? says() : calls("get_weather");
    const sent = await sentFor({ tools: [WEATHER, OTHER], ...body }, { answer });
    expect([sent.tools.length, sent.tool_choice]).toEqual([2, choice]);
  });

  it("get an object in place of a union at the root of their schema", async () => {
    const variant = (kind, more) => objectWith({ kind: { const: kind }, ...more });
    const parameters = { oneOf: [variant("a"), variant("b", { n: { type: "number" } })] };
    const { tools } = await sentFor({ tools: [{ ...OTHER, parameters }] });
    expect(tools[0].input_schema).toEqual(
      objectWith({ kind: { anyOf: [{ const: "a" }, { const: "b" }] }, n: { type: "number" } }),
    );
  });

  it.each([
    [
      "closed, with other keywords described",
      objectWith({ n: { type: "integer", minimum: 1 } }),
      true,
    ],
    ["not at all if it is a map", objectWith({ tags: { type: "object" } }), undefined],
  ])("that are strict have their schema enforced %s", async (_, parameters, strict) => {
    const {
      tools: [sent],
    } = await sentFor({ tools: [{ ...OTHER, parameters, strict: true }] });
    expect([sent.strict, sent.input_schema.additionalProperties]).toEqual([
      strict,
      strict && false,
    ]);
    if (strict)
      expect(sent.input_schema.properties.n).toEqual({
        type: "integer",
        description: 'Also: {"minimum":1}',
      });
  });
});

describe("a function whose name Anthropic would refuse", () => {
  it.each(["fs.read", "web_search"])("such as %s is called by another", async (name) => {
    const tools = [
      { type: "function", name },
      { type: "web_search" },
      { type: "web_search_preview" },
    ];
    const answer = (response, { tool_choice }) => status(200, calls(tool_choice.name))(response);
    const { callsign, engine } = await startAnthropic([answer]);
    const input = [user("Hi"), call("a", "{}", name), output("a")];
    const response = await callsign.create({
      input,
      tools,
      tool_choice: { type: "function", name },
    });

    expect([response.output[0].name, engine.refusals]).toEqual([name, []]);
    expect(engine.lastBody.messages[1].content[0].name).toBe(engine.lastBody.tools[0].name);
  });
});

describe("a schema that Anthropic refuses", () => {
  const tree = {
    $defs: { node: objectWith({ child: { $ref: "#/$defs/node" } }) },
    ...objectWith({ root: { $ref: "#/$defs/node" } }),
  };

  it("in a strict tool is sent again without `strict`", async () => {
    const { callsign, engine } = await startAnthropic([says()]);
    await callsign.create({
      input: "Hi",
      tools: [{ type: "function", name: "f", parameters: tree, strict: true }],
    });
    expect([engine.refusals.length, engine.lastBody.tools[0].strict]).toEqual([1, undefined]);
  });

  it("in a format goes into the prompt", async () => {
    const { callsign, engine } = await startAnthropic([says("{}")]);
    await callsign.create({ input: "Hi", ...formatOf(tree, true) });
    expect([engine.lastBody.output_config, engine.lastBody.system[0].text]).toEqual([
      undefined,
      expect.stringContaining("#/$defs/node"),
    ]);
  });
});

describe("a format", () => {
  it("is enforced by Anthropic, beside tools too", async () => {
    const schema = objectWith({ a: { type: "string" } });
    const sent = await sentFor({ ...formatOf(schema), tools: [WEATHER] });
    expect(sent.output_config).toEqual({
      format: { type: "json_schema", schema: { ...schema, additionalProperties: false } },
    });
  });

  it.each([
    { text: { format: { type: "json_object" } } },
    formatOf({ type: "object", additionalProperties: { type: "number" } }),
  ])("that it cannot express, %j, is asked for and checked", async (body) => {
    const { callsign, engine } = await startAnthropic([says("Sure!"), says('{"a":1}')]);
    expect(textOf(await callsign.create({ input: "Hi", ...body }))).toBe('{"a":1}');
    expect(engine.lastBody.output_config).toBeUndefined();
  });
});

describe("the other routes", () => {
  it("count a prompt's tokens, and tell the window", async () => {
    const { callsign, engine } = await startAnthropic([]);
    const body = {
      model: "test-model",
      input: "Hi",
      tools: [WEATHER],
      reasoning: { effort: "low" },
    };
    const { input_tokens } = await callsign.post("/v1/responses/input_tokens", body);

    expect(input_tokens).toBe(JSON.stringify(engine.lastBody).length);
    expect((await callsign.get("/v1/models")).data).toMatchObject([{ max_model_len: 200_000 }]);
  });

  it("are Vertex's under a project's URL, with the model as one segment of the path", async () => {
    const engine = await startAnthropicEngine([says()]);
    const root = "/v1/projects/p/locations/l/publishers/anthropic";
    const callsign = await startCallsign({
      upstreams: [{ urls: [engine.url + root], protocol: "anthropic", api_key: "token" }],
    });
    await callsign.create({ model: "claude@1/../x?y", input: "Hi" });
    await callsign.post("/v1/responses/input_tokens", { model: "claude", input: "Hi" });

    expect(engine.refusals).toEqual([]);
    expect(engine.requests.map(({ url }) => url)).toEqual([
      `${root}/models/claude@1%2F..%2Fx%3Fy:streamRawPredict`,
      `${root}/models/count-tokens:rawPredict`,
    ]);
  });
});
