import { describe, expect, it, vi } from "vitest";
import { PROTOCOL_NAMES } from "../../src/backends/registry.ts";
import { inOrder } from "../support/backends.ts";
import {
  call,
  callsOf,
  output,
  signaturesOf,
  textOf,
  typesOf,
  user,
  WEATHER,
} from "../support/items.ts";
import { HARNESSES, MODEL } from "./harnesses.ts";

// What every backend must do, as a client sees it. harnesses.ts adapts each protocol's mock engine.

const KEY = "sk-engine-0123456789abcdef";
const KEY_HEADERS = { anthropic: { "x-api-key": KEY }, gemini: { "x-goog-api-key": KEY } };
const HELLO = { model: MODEL, input: "Hi" };
const WITH_TOOLS = { ...HELLO, tools: [WEATHER] };

it("has a harness in harnesses.ts for every registered protocol", () => {
  expect(Object.keys(HARNESSES).sort()).toEqual(PROTOCOL_NAMES.toSorted());
});

describe.each(Object.entries(HARNESSES))("the %s backend", (protocol, harness) => {
  const settings = { upstream: { api_key: KEY }, failover: { retries: 0, max_wait: 0.001 } };
  const start = (reply, { isHealthy = true } = {}) => harness({ reply, isHealthy, settings });

  it("delivers text, to a streaming client and to one that waits", async () => {
    const { callsign } = await start({ text: "It is sunny." });

    for (const response of [
      (await callsign.stream(HELLO)).response,
      await callsign.create(HELLO),
    ]) {
      expect([response.status, textOf(response)]).toEqual(["completed", "It is sunny."]);
    }
    expect(await callsign.repairs()).toEqual({});
  });

  it("keeps reasoning apart from the answer, and before it", async () => {
    const { callsign } = await start({ reasoning: "Let me see.", text: "Sunny." });
    const { response } = await callsign.stream(HELLO);

    expect(typesOf(response.output)).toEqual(["reasoning", "message"]);
    expect([textOf(response, "reasoning"), textOf(response)]).toEqual(["Let me see.", "Sunny."]);
  });

  it.each([
    ["a call", ["Oslo"]],
    ["parallel calls in order, each with an id of its own", ["Oslo", "Rome", "Lima"]],
  ])("delivers %s", async (_title, cities) => {
    const { callsign } = await start({ cities });
    const { response } = await callsign.stream(WITH_TOOLS);
    const calls = callsOf(response);

    expect(signaturesOf(response)).toEqual(cities.map((city) => `get_weather({"city":"${city}"})`));
    expect(calls.map(({ status }) => status)).toEqual(cities.map(() => "completed"));
    expect(new Set(calls.map(({ call_id }) => call_id)).size).toBe(cities.length);
  });

  it("shows the model a history's calls and outputs in order", async () => {
    const { callsign, prompt } = await start({ text: "Sunny." });
    const input = [
      user("first question"),
      call("a", '{"city":"Oslo"}'),
      call("b", '{"city":"Rome"}'),
      output("b", "scorching"),
      output("a", "freezing"),
      user("second question"),
    ];
    await callsign.create({ ...WITH_TOOLS, input });

    expect(prompt()).toMatch(
      inOrder("first question", "Oslo", "Rome", "freezing", "scorching", "second question"),
    );
  });

  it("reports the tokens that were used", async () => {
    const { callsign, usage } = await start({ text: "Sunny." });
    const response = await callsign.create(HELLO);

    const { input_tokens, output_tokens } = usage();
    const total_tokens = input_tokens + output_tokens;
    expect(response.usage).toMatchObject({ input_tokens, output_tokens, total_tokens });
  });

  it.each([
    ["is cut by the limit", "length", "incomplete", "max_output_tokens"],
    ["ends for an unknown reason", "unheard_of", "incomplete", "unheard_of"],
    ["breaks off", "broken", "failed", undefined],
  ])("releases no call from a reply that %s", async (_title, ending, status, reason) => {
    const { callsign } = await start({ text: "Let me look.", cities: ["Oslo"], ending });
    const { response, events } = await callsign.stream(WITH_TOOLS);

    expect([response.status, response.incomplete_details?.reason]).toEqual([status, reason]);
    expect(callsOf(response).filter((each) => each.status === "completed")).toEqual([]);
    expect(typesOf(events)).not.toContain("response.function_call_arguments.done");
  });

  it.each([
    ["an overflow", 400, "The maximum context length is 8 tokens.", "context_length_exceeded"],
    ["a busy worker", 429, "Too many requests.", "rate_limit_exceeded"],
  ])("reports %s as a %i", async (_title, status, message, code) => {
    const { callsign } = await start({ refusal: { status, message } });
    const reply = await callsign.attempt({ ...HELLO, stream: true });

    expect([reply.status, reply.error.code]).toEqual([status, code]);
  });

  it("aborts the engine when the client leaves", async () => {
    const { callsign, isAborted } = await start({ text: "It is sunny, and", ending: "never" });
    const stream = await callsign.open(HELLO);
    await stream.until("response.output_text.delta");
    expect(isAborted()).toBeFalsy();

    stream.leave();
    await vi.waitFor(() => expect(isAborted()).toBe(true), 10_000);
  });

  it("lists the engine's models", async () => {
    const { callsign } = await start({});
    expect((await callsign.get("/v1/models")).data).toMatchObject([{ id: MODEL }]);
  });

  it.each([true, false])("tells whether the engine is healthy: %s", async (isHealthy) => {
    const { callsign } = await start({}, { isHealthy });
    expect((await callsign.request("GET", "/readiness")).body.workers).toBe(isHealthy);
  });

  it.each([400, 503])("sends the key, and hides it in an error with status %i", async (status) => {
    const { callsign, headers } = await start({ refusal: { status, message: `No luck, ${KEY}.` } });
    const reply = await callsign.attempt(HELLO);

    expect(headers()).toMatchObject(KEY_HEADERS[protocol] ?? { authorization: `Bearer ${KEY}` });
    expect(reply.error.message).toContain("No luck");
    expect(reply.text + JSON.stringify(callsign.logs)).not.toContain(KEY);
  });
});
