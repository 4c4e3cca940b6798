import { describe, expect, it } from "vitest";
import { refuses, startGemini } from "../support/gemini-engine.ts";
import { calls, says, saysSigned } from "../support/gemini-frames.ts";
import { textOf, tool, WEATHER } from "../support/items.ts";

const SCHEMA = { type: "object", properties: { a: { type: "number" } }, required: ["a"] };
const FORMAT = { format: { type: "json_schema", name: "answer", schema: SCHEMA, strict: true } };

async function run(request, { answers = [says()], ...settings } = {}) {
  const { callsign, engine } = await startGemini(answers, settings);
  const response = await callsign.create({ input: "Hi", ...request });
  const body = engine.lastBody;
  return { callsign, engine, response, body, config: body.generationConfig };
}

describe("options", () => {
  it("are sent only where the client has set them", async () => {
    const { body } = await run({
      presence_penalty: 0,
      top_k: -1,
      user: "me",
      service_tier: "auto",
    });
    expect(body).toEqual({
      contents: [{ role: "user", parts: [{ text: "Hi" }] }],
      generationConfig: {},
    });
  });

  it("go by Gemini's names", async () => {
    const { body } = await run({
      max_output_tokens: 99,
      temperature: 0,
      top_p: 0.5,
      top_k: 7,
      seed: 2 ** 32 + 5,
      stop: "END",
      presence_penalty: 1,
      frequency_penalty: -1,
      top_logprobs: 2,
      service_tier: "flex",
    });
    expect(body.serviceTier).toBe("flex");
    expect(body.generationConfig).toEqual({
      maxOutputTokens: 99,
      temperature: 0,
      topP: 0.5,
      topK: 7,
      seed: 5,
      stopSequences: ["END"],
      presencePenalty: 1,
      frequencyPenalty: -1,
      responseLogprobs: true,
      logprobs: 2,
    });
  });

  it("outrank the configured body, and obey the fields quirk", async () => {
    const generationConfig = { temperature: 1, topP: 0.9, thinkingConfig: { thinkingBudget: 600 } };
    const upstream = { body: { safetySettings: [], generationConfig }, fields: { seed: "omit" } };
    const { body } = await run(
      { temperature: 0, seed: 1, reasoning: { effort: "low" } },
      { upstream },
    );

    const thinkingConfig = { thinkingLevel: "LOW", includeThoughts: true };
    expect([body.safetySettings, body.generationConfig]).toEqual([
      [],
      { temperature: 0, topP: 0.9, thinkingConfig },
    ]);
  });

  it("that Gemini lacks are refused by name", async () => {
    const { callsign, engine } = await startGemini([says()]);
    const { status, error } = await callsign.attempt({ input: "Hi", min_p: 0.1 });
    expect([status, error.param, engine.requests]).toEqual([400, "min_p", []]);
  });

  it("get the highest limit that a refusal names", async () => {
    const { config, engine } = await run({ max_output_tokens: 100_000 });
    expect([config.maxOutputTokens, engine.refusals.length]).toEqual([65_536, 1]);
  });
});

describe("an effort", () => {
  const level = (thinkingLevel) => ({ thinkingLevel, includeThoughts: true });
  const budget = (thinkingBudget) => ({ thinkingBudget, includeThoughts: true });

  it.each([
    ["gemini-3-flash", "medium", level("MEDIUM")],
    ["gemini-3-flash", "none", { thinkingLevel: "MINIMAL" }],
    ["gemini-3.1-pro", "xhigh", level("HIGH")],
    ["gemini-flash-latest", "low", level("LOW")],
    ["gemini-2.5-flash", "high", budget(24_576)],
    ["gemini-2.5-flash", "none", { thinkingBudget: 0 }],
    ["gemini-2.0-flash", "high", undefined],
    ["gemma-3-27b-it", "high", undefined],
    ["gemini-3-flash", undefined, { includeThoughts: true }],
  ])("for %s of %s is sent as %j", async (model, effort, sent) => {
    const { config, engine } = await run({ model, reasoning: { effort, summary: "auto" } });
    expect([config.thinkingConfig, engine.refusals]).toEqual([sent, []]);
  });

  it.each([
    ["budget", budget(1024)],
    ["omit", undefined],
  ])("obeys the quirk thinking: %s", async (thinking, sent) => {
    const { config } = await run({ reasoning: { effort: "low" } }, { upstream: { thinking } });
    expect(config.thinkingConfig).toEqual(sent);
  });

  it.each([
    ["a level that the model lacks", "gemini-3-pro", "none", {}, level("LOW")],
    ["the level XHIGH", "gemini-3-pro", "max", { upstream: { efforts: true } }, level("HIGH")],
    ["a budget of 0", "gemini-2.5-pro", "none", {}, budget(512)],
    ["any level", "tuned", "low", { engine: { generation: 2.5 } }, budget(1024)],
    ["any thinking", "tuned", "low", { engine: { generation: 2 } }, undefined],
  ])("is changed after the refusal of %s", async (_title, model, effort, settings, sent) => {
    const { config, engine, callsign } = await run({ model, reasoning: { effort } }, settings);
    expect([config.thinkingConfig, engine.refusals.length]).toEqual([sent, 1]);
    expect(await callsign.repairs()).toMatchObject({ request_adjusted: 1 });
  });

  it("is left out once both forms have been refused", async () => {
    const answers = [
      ...["level", "budget"].map((form) =>
        refuses(400, `Thinking ${form} is not supported for this model.`),
      ),
      says(),
    ];
    const { engine } = await run({ reasoning: { effort: "low" } }, { answers });
    expect(engine.requests.map(({ body }) => body.generationConfig.thinkingConfig)).toEqual([
      level("LOW"),
      budget(1024),
      undefined,
    ]);
  });
});

describe("a tool choice", () => {
  const named = { type: "function", name: "get_weather" };
  const allowed = (mode) => ({ type: "allowed_tools", mode, tools: [named] });
  const allowedFunctionNames = ["get_weather"];

  it.each([
    ["auto", 2, undefined],
    ["required", 2, { mode: "ANY" }],
    ["none", undefined, undefined],
    [named, 1, { mode: "ANY" }],
    [allowed("auto"), 2, { mode: "VALIDATED", allowedFunctionNames }],
    [allowed("required"), 2, { mode: "ANY", allowedFunctionNames }],
  ])("of %j offers %s functions with %j", async (tool_choice, count, sent) => {
    const answers = [tool_choice === "none" ? says() : calls("get_weather")];
    const { body, engine } = await run(
      { tools: [WEATHER, tool("other")], tool_choice },
      { answers },
    );

    expect(body.tools?.[0].functionDeclarations.length).toBe(count);
    expect([body.toolConfig?.functionCallingConfig, engine.refusals]).toEqual([sent, []]);
  });
});

describe("a tool's schema", () => {
  it("is sent as JSON Schema, and is enforced if it is strict", async () => {
    const parameters = { ...SCHEMA, additionalProperties: false };
    const tools = [
      { type: "function", name: "a", description: "Does a.", parameters, strict: true },
      { type: "function", name: "b" },
      { type: "function", name: "c", parameters: { properties: {} } },
    ];
    const { body } = await run({ tools });

    const empty = { type: "object", properties: {} };
    expect(body.toolConfig).toEqual({ functionCallingConfig: { mode: "VALIDATED" } });
    expect(body.tools[0].functionDeclarations).toEqual([
      { name: "a", description: "Does a.", parametersJsonSchema: parameters },
      { name: "b", parametersJsonSchema: empty },
      { name: "c", parametersJsonSchema: empty },
    ]);
  });

  it("is loosened after Gemini has found it too complex", async () => {
    const answers = [
      refuses(
        400,
        "The specified schema produces a constraint that has too many states for serving.",
      ),
      says(),
    ];
    const { body } = await run(
      { tools: [tool("a", { list: { type: "array", maxItems: 500 } })] },
      { answers },
    );
    expect(
      body.tools[0].functionDeclarations[0].parametersJsonSchema.properties.list,
    ).not.toHaveProperty("maxItems");
  });
});

describe("a format", () => {
  const answers = [saysSigned('{"a":1}')];
  const responseMimeType = "application/json";

  it.each([
    ["a schema", { text: FORMAT }, { responseMimeType, responseJsonSchema: SCHEMA }],
    [
      "a schema beside tools",
      { text: FORMAT, tools: [WEATHER] },
      { responseMimeType, responseJsonSchema: SCHEMA },
    ],
    ["any object", { text: { format: { type: "json_object" } } }, { responseMimeType }],
  ])("of %s is enforced by Gemini", async (_title, request, sent) => {
    const { config, response } = await run(request, { answers });
    expect([config, textOf(response)]).toEqual([sent, '{"a":1}']);
  });

  it("goes into the prompt for a model that refuses it beside tools", async () => {
    const { config, body, response } = await run(
      { model: "gemini-2.5-flash", text: FORMAT, tools: [WEATHER] },
      { answers },
    );
    expect([config, textOf(response)]).toEqual([{}, '{"a":1}']);
    expect(body.systemInstruction.parts[0].text).toContain(JSON.stringify(SCHEMA));
  });

  it("is left out beside a forced call", async () => {
    const { config, engine } = await run(
      { text: FORMAT, tools: [WEATHER], tool_choice: "required" },
      { answers: [calls("get_weather")] },
    );
    expect([config, engine.refusals]).toEqual([{}, []]);
  });

  it("is no success when a stop string has cut the answer", async () => {
    const { callsign } = await startGemini([says('{"a":')]);
    const reply = await callsign.attempt({
      input: "Hi",
      stop: "1",
      text: { format: { type: "json_object" } },
    });
    expect(reply.status).toBe(502);
  });
});
