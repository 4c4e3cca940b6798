/**
 * Requests that are legal in the Responses API, and that llama-server or Ollama refuses, or cuts
 * without saying so. A schema whose minLength is above its maxLength must never be added here:
 * if it reached llama-server, that would use up the machine's memory.
 */
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { EFFORTS } from "../src/protocol/efforts.ts";
import { startCallsign } from "../test/support/callsign.ts";
import { assistant, callsOf, textOf, user, WEATHER } from "../test/support/items.ts";
import { startLlamaServer } from "./support/llama-server.ts";
import { startOllama } from "./support/ollama.ts";
import { describeWith } from "./support/programs.ts";
import { ANSWER } from "./support/scripted-model/chatml-weather.ts";

const WINDOW = 1024;
const SLOW = { timeout: 120_000 };
const PROTOCOLS = ["chat", "responses"];

/** llama-server takes these in a format, and then makes a wrong grammar of them, or none. */
const MISREAD_SCHEMAS = [
  ["a lookahead", { type: "string", pattern: "^(?!Rome).*$" }],
  ["an escape in a pattern", { type: "string", pattern: "^\\w*$" }],
  ["a great maxLength", { type: "string", maxLength: 100_000 }],
];

const UNUSUAL_SCHEMAS = [
  ["a pattern without anchors", { type: "string", pattern: "[a-z]*" }],
  ["a group that captures nothing", { type: "string", pattern: "^(?:[A-Za-z])*$" }],
  ["an unknown format", { type: "string", format: "city-name" }],
  ["a reference to a property", { $ref: "#/properties/country" }],
  ["true for a schema", true],
  ["a description and no type", { description: "A city" }],
  ["only a negation", { not: { const: "Rome" } }],
  ["a list of types", { type: ["string", "null"] }],
  ["an empty enum in a union", { anyOf: [{ type: "string" }, { enum: [] }] }],
  ["a bound past 2^63", { anyOf: [{ type: "string" }, { type: "integer", maximum: 1e30 }] }],
];

/** Legal schemas that are hard for a converter. "Paris" and the empty string fit each. */
const HARD_SCHEMAS = [...MISREAD_SCHEMAS, ...UNUSUAL_SCHEMAS];

const withCity = (city) => ({
  type: "object",
  properties: { city, country: { type: "string" } },
  required: ["city"],
  additionalProperties: false,
});

const citiesIn = (response) => callsOf(response).map((call) => JSON.parse(call.arguments).city);

/** Runs an engine for the length of a suite. Returns a function that puts a router in front of it. */
function useEngine(start) {
  let engine;
  beforeAll(async () => {
    engine = await start();
  });
  afterAll(() => engine?.stop());

  return async (upstream) => {
    const callsign = await startCallsign({ upstreams: [{ urls: [engine.url], ...upstream }] });
    const stream = (fields) => callsign.stream({ model: engine.model, ...fields });
    const ask = async (fields) => (await stream(fields)).response;
    return { callsign, stream, ask };
  };
}

function expectAnswer(response, what?) {
  expect([response.status, response.error], what).toEqual(["completed", null]);
  expect(textOf(response), what).toContain(ANSWER);
}

function itTakesEveryEffort(connect) {
  it("answers at every effort", async () => {
    const { ask } = await connect();
    for (const effort of EFFORTS) {
      expectAnswer(await ask({ input: "Hi", reasoning: { effort } }), effort);
    }
  });
}

function itTakesEveryOption(connect) {
  itTakesEveryEffort(connect);

  it("answers at every tier", async () => {
    const { ask } = await connect();
    for (const service_tier of ["auto", "default", "flex", "scale", "priority"]) {
      expectAnswer(await ask({ input: "Hi", service_tier }), service_tier);
    }
  });

  it.each([
    ["the rest of the window", WINDOW - 100],
    ["the whole window", 32_000],
  ])("answers, with all its history, when the limit exceeds %s", async (_, max_output_tokens) => {
    const { ask } = await connect();
    const input = [user("1".repeat(WINDOW / 4)), assistant("Hm."), user("So?")];
    const response = await ask({ input, max_output_tokens, truncation: "auto" });

    expectAnswer(response);
    expect(response.usage.input_tokens).toBeGreaterThan(WINDOW / 4);
  });

  it("shows the model a file of plain text", async () => {
    const { ask } = await connect();
    // The model makes its second call only if there is an ampersand in its prompt.
    const file_data = `data:text/plain;base64,${btoa("Paris & Tokyo")}`;
    const input = [user([{ type: "input_file", filename: "cities.txt", file_data }])];
    expect(citiesIn(await ask({ input, tools: [WEATHER] }))).toEqual(["Paris", "Tokyo"]);
  });
}

function itTakesHardTools(connect) {
  it.each([
    ["empty parameters", {}],
    ["parameters without a type", { properties: { city: { type: "string" } } }],
    ...HARD_SCHEMAS.map(([name, schema]) => [name, withCity(schema)]),
  ])("calls a tool with %s", async (_, parameters) => {
    const { ask } = await connect();
    const response = await ask({ input: "Weather?", tools: [{ ...WEATHER, parameters }] });

    expect([response.status, response.error]).toEqual(["completed", null]);
    expect(callsOf(response).map(({ name }) => name)).toEqual(["get_weather"]);
  });
}

function askForFormat(city) {
  const format = { type: "json_schema", name: "place", schema: withCity(city) };
  return { input: "Where?", text: { format }, max_output_tokens: 200 };
}

function itTakesFormats(connect, schemas) {
  it.each(schemas)("answers in a format with %s", async (_, city) => {
    const response = await (await connect()).ask(askForFormat(city));

    expect([response.status, response.error]).toEqual(["completed", null]);
    expect(JSON.parse(textOf(response))).toHaveProperty("city");
  });
}

/** Checks a reply that was cut, and returns its calls. */
function expectCut({ response, events }, what) {
  expect(response.incomplete_details, what).toEqual({ reason: "max_output_tokens" });

  const doneItems = events.filter(({ type }) => type === "response.output_item.done");
  const calls = callsOf({ output: [...response.output, ...doneItems.map(({ item }) => item)] });
  const released = calls.filter(({ status }) => status !== "incomplete");
  expect(released, what).toEqual([]);
  return calls;
}

function itReportsCutsByLimit(connect) {
  it("releases no call that a token limit cut, at any limit", SLOW, async () => {
    const { stream, ask } = await connect();
    const question = { input: "Weather?", tools: [WEATHER] };
    const length = (await ask(question)).usage.output_tokens;

    for (let limit = 1; limit < length; limit++) {
      expectCut(await stream({ ...question, max_output_tokens: limit }), `a limit of ${limit}`);
    }
    const fitting = await ask({ ...question, max_output_tokens: length + 2 });
    expect([fitting.status, ...citiesIn(fitting)]).toEqual(["completed", "Paris"]);
  });
}

describeWith(["llama-server"], "llama-server", (paths) => {
  const connectTo = useEngine(() =>
    startLlamaServer(paths["llama-server"], { contextSize: WINDOW }),
  );

  describe.each(PROTOCOLS)("by %s", (protocol) => {
    describe.each(["llama.cpp", "default"])("with the %s profile", (profile) => {
      const connect = () => connectTo({ protocol, profile });
      itTakesEveryOption(connect);
      itTakesHardTools(connect);
    });

    itReportsCutsByLimit(() => connectTo({ protocol }));

    it("releases no call that the window cut, wherever it ends", SLOW, async () => {
      const { stream, ask } = await connectTo({ protocol });
      // Each digit is one token.
      const padded = (digits) => ({ input: "1".repeat(digits), tools: [WEATHER] });
      const { usage } = await ask(padded(1));
      const leaving = (room) => padded(1 + WINDOW - usage.input_tokens - room);

      const cutCalls = [];
      for (let room = 1; room < usage.output_tokens; room++) {
        cutCalls.push(...expectCut(await stream(leaving(room)), `room for ${room}`));
      }
      expect(cutCalls.map((call) => call.arguments)).toContain('{"city": "Paris');

      const fitting = await ask(leaving(usage.output_tokens + 1));
      expect([fitting.status, ...citiesIn(fitting)]).toEqual(["completed", "Paris"]);
    });
  });

  describe("by chat, with the llama.cpp profile", () => {
    itTakesFormats(() => connectTo({ profile: "llama.cpp" }), HARD_SCHEMAS);
  });

  describe("by chat, with the default profile", () => {
    itTakesFormats(() => connectTo({}), UNUSUAL_SCHEMAS);

    // Under a lookahead's wrong grammar, about one sample in three happens to be a right answer.
    const [[, lookahead], ...withoutGrammar] = MISREAD_SCHEMAS;

    it("fails every sample that strays from a format with a lookahead", SLOW, async () => {
      const { ask } = await connectTo({});
      const responses = [];
      for (let seed = 1; seed <= 16; seed++) {
        responses.push(await ask({ ...askForFormat(lookahead), seed }));
      }

      const answered = responses.filter(({ status }) => status !== "failed");
      expect(answered.length).toBeLessThan(responses.length);
      for (const response of answered) {
        expect(JSON.parse(textOf(response))).toEqual({ city: expect.stringMatching(/^(?!Rome)/) });
      }
    });

    it.each(withoutGrammar)(
      "fails an answer that strays from a format with %s",
      async (_, city) => {
        const response = await (await connectTo({})).ask(askForFormat(city));
        expect(response.status).toBe("failed");
      },
    );
  });

  it("is told a format in the prompt by responses, where it would ignore one", async () => {
    const { ask, callsign } = await connectTo({ protocol: "responses", profile: "llama.cpp" });
    // The scripted model does not read the schema, and answers in words.
    const response = await ask(askForFormat({ type: "string" }));

    expect([response.status, response.error?.code]).toEqual(["failed", "text_format_violated"]);
    expect(await callsign.repairs()).toHaveProperty("format_in_prompt");
  });
});

describeWith(["ollama"], "Ollama", (paths) => {
  const connectTo = useEngine(() => startOllama(paths.ollama, { contextSize: WINDOW }));

  describe.each(PROTOCOLS)("by %s", (protocol) => {
    describe.each(["ollama", "default"])("with the %s profile", (profile) => {
      const connect = () => connectTo({ protocol, profile });
      itTakesEveryOption(connect);
      itTakesHardTools(connect);
      // Under the default profile, some of these would end the process that runs the model.
      if (profile === "ollama") itTakesFormats(connect, HARD_SCHEMAS);
    });

    itReportsCutsByLimit(() => connectTo({ protocol }));
  });
});

describeWith(["ollama"], "Ollama, with a model that cannot think", (paths) => {
  const connectTo = useEngine(() => startOllama(paths.ollama, { canThink: false }));

  describe.each(PROTOCOLS)("by %s", (protocol) => {
    describe.each(["ollama", "default"])("with the %s profile", (profile) => {
      itTakesEveryEffort(() => connectTo({ protocol, profile }));
    });
  });

  it("refuses an effort, and is asked again without one", async () => {
    const { ask, callsign } = await connectTo({ profile: "ollama" });
    expectAnswer(await ask({ input: "Hi", reasoning: { effort: "high" } }));
    expect(await callsign.repairs()).toMatchObject({ request_adjusted: 1 });
  });
});
