import { describe, expect, it } from "vitest";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { startEngine, status } from "../support/engine.ts";
import { callsOf, idsOf, output, textOf, WEATHER } from "../support/items.ts";
import { allOf, sdkFor } from "../support/sdk.ts";

const listing = (...ids) => status(200, { data: ids.map((id) => ({ id })) });

/** One upstream with a named model, and one that takes every other name. */
async function startTwo(restAnswer) {
  const [named, rest] = [await startEngine(textReply()), await startEngine(restAnswer)];
  const upstreams = [
    { name: "rest", urls: [rest.url] },
    { name: "named", urls: [named.url], models: { nano: "Qwen/Qwen3-8B" } },
  ];
  return { named, rest, callsign: await startCallsign({ upstreams }) };
}

describe("models", () => {
  it("are routed by their public name, which the response keeps", async () => {
    const { callsign, named, rest } = await startTwo(textReply());

    expect((await callsign.create({ model: "nano", input: "Hi" })).model).toBe("nano");
    await callsign.create({ model: "constructor", input: "Hi" });
    expect([named.lastBody.model, rest.lastBody.model]).toEqual(["Qwen/Qwen3-8B", "constructor"]);
  });

  it("are listed once each, under the upstream that serves them", async () => {
    const { callsign, named } = await startTwo(listing("org/big", "nano", "org/big"));
    const model = { object: "model", created: expect.any(Number) };

    expect(await allOf(sdkFor(callsign).models.list())).toEqual([
      { ...model, id: "nano", owned_by: "named" },
      { ...model, id: "org/big", owned_by: "rest" },
    ]);
    // A named model's upstream is asked for its window alone, and may well fail to tell it.
    expect(named.requests.map(({ method, url }) => `${method} ${url}`)).toEqual(["GET /v1/models"]);
  });

  it.each([
    ["vLLM and SGLang", { max_model_len: 8192 }],
    ["llama.cpp", { meta: { n_ctx: 8192, n_ctx_train: 40_960 } }],
    ["OpenRouter", { context_length: 8192 }],
    ["Groq", { context_window: 8192 }],
    ["Mistral", { max_context_length: 8192 }],
  ])("are listed with their windows, as %s tell them", async (_, fields) => {
    const { callsign, named, rest } = await startTwo(textReply());
    named.list({ id: "other", max_model_len: 1 }, { id: "Qwen/Qwen3-8B", ...fields });
    rest.list({ id: "big", ...fields }, { id: "silent", max_model_len: null });
    const { data, models } = await callsign.get("/v1/models");

    expect(data.map(({ max_model_len }) => max_model_len)).toEqual([8192, 8192, undefined]);
    expect(models.map(({ context_window }) => context_window)).toEqual([8192, 8192, undefined]);
    expect((await callsign.get("/v1/models/nano")).max_model_len).toBe(8192);
  });

  it("have the configured window, or else the smallest of their workers'", async () => {
    const [one, other] = [await startEngine(), await startEngine()];
    one.list({ id: "m", max_model_len: 8192 });
    other.list({ id: "m", max_model_len: 4096 });
    const upstreams = [
      { name: "set", urls: [one.url], models: { set: "m" }, context_window: 2048 },
      { name: "fleet", urls: [one.url, other.url], models: { fleet: "m" } },
    ];
    const { data } = await (await startCallsign({ upstreams })).get("/v1/models");

    expect(data.map(({ max_model_len }) => max_model_len)).toEqual([2048, 4096]);
  });

  it("are retrieved by a name with a slash, escaped or not", async () => {
    const { callsign } = await startWithEngine([listing("org/big")]);

    expect((await sdkFor(callsign).models.retrieve("org/big")).id).toBe("org/big");
    expect((await callsign.get("/v1/models/org/big")).id).toBe("org/big");
    const { status, error } = await callsign.request("GET", "/v1/models/org/small");
    expect([status, error.code, error.param]).toEqual([404, "model_not_found", "model"]);
  });

  it("are not listed in part while an upstream is down, but a named one is retrieved", async () => {
    const { callsign } = await startTwo(status(500, "Down."));
    const { status: code, error } = await callsign.request("GET", "/v1/models");

    expect([code, error.message]).toEqual([502, expect.stringContaining("'rest'")]);
    expect((await callsign.get("/v1/models/nano")).owned_by).toBe("named");
  });
});

describe("the demo model", () => {
  it("is the only one without an upstream, and a request for another is told so", async () => {
    const callsign = await startCallsign();
    const { status, error } = await callsign.attempt({ model: "gpt-5", input: "Hi" });

    expect(idsOf((await callsign.get("/v1/models")).data)).toEqual(["demo"]);
    expect([status, error.message]).toEqual([404, expect.stringContaining("'demo'")]);
  });

  it.each([false, true])("runs a tool loop, and says what it is (stream: %s)", async (stream) => {
    const { responses } = sdkFor(await startCallsign());
    async function ask(fields) {
      const body = { model: "demo", tools: [WEATHER], ...fields };
      return stream ? responses.stream(body).finalResponse() : responses.create(body);
    }

    const asked = await ask({ input: "Weather in Paris?" });
    const [call] = callsOf(asked);
    expect(call).toMatchObject({ name: "get_weather", arguments: '{"city":"Paris"}' });

    const input = [output(call.call_id, "Hail")];
    const answer = await ask({ previous_response_id: asked.id, input });
    expect(textOf(answer)).toMatch(/not a language model.*Hail/);
  });
});
