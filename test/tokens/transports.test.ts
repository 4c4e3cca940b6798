import { request as httpRequest } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { callsOf, output, signaturesOf, textOf, typesOf, WEATHER } from "../support/items.ts";
import { analysis, callTo, final, harmonyTokenizer, plainIds } from "../support/tokens/harmony.ts";
import { CACHED_TOKENS, pauseAfter } from "../support/tokens/scripts.ts";
import { startTokenEngine, startWithTokens } from "../support/tokens/token-engine.ts";

const TRANSPORTS = [
  { title: "sglang-grpc", protocol: "sglang-grpc" },
  { title: "sglang-grpc, to vLLM", protocol: "sglang-grpc", service: "vllm" },
  { title: "sglang-generate, cumulative", protocol: "sglang-generate" },
  { title: "sglang-generate, incremental", protocol: "sglang-generate", incremental: true },
  { title: "vllm-completions", protocol: "vllm-completions" },
  { title: "llamacpp-completion", protocol: "llamacpp-completion" },
];

const HELLO = final("Hello there, how are you?");
const countOf = (text) => harmonyTokenizer.encode(text).length;

describe.each(TRANSPORTS)("the transport $title", ({ protocol, incremental, service }) => {
  const start = (scripts, { model, ...options } = {}) =>
    startWithTokens(scripts, { protocol, model: { incremental, service, ...model }, ...options });

  it("carries reasoning, an answer and their counts", async () => {
    const says = analysis("Let me see.") + HELLO;
    const { callsign, engine } = await start([says]);
    const { response } = await callsign.stream({ input: "Hi" });

    expect(textOf(response, "reasoning")).toBe("Let me see.");
    expect(textOf(response)).toBe("Hello there, how are you?");
    expect(response.usage).toMatchObject({
      input_tokens: engine.last.prompt.length,
      input_tokens_details: { cached_tokens: CACHED_TOKENS },
      output_tokens: countOf(says),
      output_tokens_details: { reasoning_tokens: countOf("Let me see.") },
    });
    expect(await callsign.repairs()).toEqual({});
  });

  it("runs a tool loop", async () => {
    const { callsign, engine } = await start([callTo("get_weather", '{"city":"Oslo"}'), HELLO]);
    const asked = await callsign.create({ input: "Oslo?", tools: [WEATHER] });
    expect(signaturesOf(asked)).toEqual(['get_weather({"city":"Oslo"})']);

    const input = [output(callsOf(asked)[0].call_id, "cold")];
    await callsign.create({ previous_response_id: asked.id, input, tools: [WEATHER] });
    expect(engine.promptText).toContain(
      "<|start|>functions.get_weather to=assistant<|channel|>commentary<|message|>cold<|end|>",
    );
  });

  it.each([1, 3])("keeps characters whole, at %i tokens a message", async (perChunk) => {
    const text = "\ufeff𓀀 🌞 龘!";
    const isOneByOne = protocol === "llamacpp-completion";
    const { callsign } = await start([{ says: final(text), perChunk: isOneByOne ? 1 : perChunk }]);
    const { response, events } = await callsign.stream({ input: "Hi" });

    expect(textOf(response)).toBe(text);
    expect(events.filter(({ delta }) => delta?.includes("\ufffd"))).toEqual([]);
    expect(response.usage.output_tokens).toBe(countOf(final(text)));
  });

  it("takes a marker's spelling in the model's text as text", async () => {
    const head = harmonyTokenizer.encode("<|channel|>final<|message|>");
    const says = [...head, ...plainIds("use <|end|> here"), 200_002];
    const { callsign } = await start([says]);
    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("use <|end|> here");
  });

  it("passes each token on before the next has come", async () => {
    const pause = pauseAfter(4);
    const { callsign } = await start([{ says: HELLO, pause }]);
    const stream = await callsign.open({ input: "Hi" });

    expect((await stream.until("response.output_text.delta")).delta).toBe("Hello");
    pause.release();
    expect((await stream.end()).status).toBe("completed");
  });

  it("needs no stop token before a clean stop", async () => {
    const { callsign } = await start([callTo("get_weather", "{}").replace("<|call|>", "")]);
    const response = await callsign.create({ input: "Hi", tools: [WEATHER] });
    expect(callsOf(response).map(({ status }) => status)).toEqual(["completed"]);
  });

  it("reports the token limit's cut", async () => {
    const { callsign, engine } = await start([
      { says: "<|channel|>analysis<|message|>Hm", finish: "length" },
    ]);
    const { response } = await callsign.stream({ input: "Hi", max_output_tokens: 4 });

    expect(engine.last.maxTokens).toBe(4);
    expect(response.incomplete_details).toEqual({ reason: "max_output_tokens" });
    expect(response.output).toMatchObject([{ type: "reasoning", status: "incomplete" }]);
  });

  it("sends every sampling option, so that no default of the engine applies", async () => {
    const { callsign, engine } = await start([HELLO]);
    const isLlama = protocol === "llamacpp-completion";
    const penalty = isLlama ? "repeat_penalty" : "repetition_penalty";

    await callsign.create({ input: "Hi" });
    const top_k = isLlama || service === "vllm" ? 0 : -1;
    const neutral = { temperature: 1, top_p: 1, top_k, min_p: 0, [penalty]: 1 };
    expect(engine.last.options).toMatchObject(neutral);
    expect(engine.last.options.stop_token_ids).toEqual(isLlama ? undefined : [200_002, 200_012]);
    expect(engine.last.constraint).toBeUndefined();

    const given = { temperature: 0, top_p: 0.5, top_k: 7, min_p: 0.25, presence_penalty: -1 };
    await callsign.create({ input: "Hi", ...given, repetition_penalty: 1.5 });
    expect(engine.last.options).toMatchObject({ ...given, [penalty]: 1.5 });
  });

  it("takes the configured body as defaults, and sends the key", async () => {
    const upstream = { body: { temperature: 0.5, top_k: 9 }, api_key: "engine-key" };
    const { callsign, engine } = await start([HELLO], { upstream });
    await callsign.create({ input: "Hi", top_k: 2 });

    expect(engine.last.options).toMatchObject({ temperature: 0.5, top_k: 2 });
    expect(engine.last.headers.authorization).toBe("Bearer engine-key");
  });

  it("sends a constraint for a forced call", async () => {
    const { callsign, engine } = await start([callTo("get_weather", "{}")]);
    await callsign.create({ input: "Hi", tools: [WEATHER], tool_choice: "required" });
    expect(engine.last.constraint).toContain("commentary to=functions.get_weather ");
  });

  it("lists the engine's model", async () => {
    const { callsign } = await start([]);
    expect((await callsign.get("/v1/models")).data).toMatchObject([{ id: "openai/gpt-oss-20b" }]);
  });

  it("lets a reply have what is left of the window, and no more", async () => {
    const { callsign, engine } = await start([HELLO], { model: { window: 100 } });
    for (const max_output_tokens of [undefined, 5000]) {
      await callsign.create({ input: "Hi", max_output_tokens });
      // SGLang's HTTP server is left to work that out itself.
      const room = protocol === "sglang-generate" ? null : 100 - engine.last.prompt.length;
      expect(engine.last.maxTokens).toBe(room);
    }
  });

  it("refuses a prompt that fills the window, without calling the engine", async () => {
    const { callsign, engine } = await start([HELLO], { model: { window: 100 } });
    await callsign.create({ input: "x" });
    const room = 100 - engine.last.prompt.length;
    const leaving = (tokens) => `x${" x".repeat(room - tokens)}`;

    // SGLang's HTTP server takes no prompt that leaves fewer than six tokens.
    const least = protocol === "sglang-generate" ? 6 : 1;
    expect((await callsign.attempt({ input: leaving(least) })).status).toBe(200);
    const { status, error } = await callsign.attempt({ input: leaving(0), stream: true });
    expect([status, error.code, error.param]).toEqual([400, "context_length_exceeded", "input"]);
    expect(engine.generations).toHaveLength(2);
  });

  it("never releases the last call of a cut reply, though it is whole", async () => {
    const says = callTo("get_weather", "{}").replace("<|call|>", "");
    const { callsign } = await start([{ says, finish: "length" }]);
    const { response, events } = await callsign.stream({ input: "Hi", tools: [WEATHER] });

    expect(callsOf(response).map(({ status }) => status)).toEqual(["incomplete"]);
    expect(typesOf(events)).not.toContain("response.function_call_arguments.done");
  });

  it("serves an engine that tells nothing of its model", async () => {
    const { callsign, engine } = await start([HELLO], { model: { isDiscreet: true } });
    expect((await callsign.create({ model: "gpt-oss-120b", input: "Hi" })).status).toBe(
      "completed",
    );
    expect([undefined, null, -1, 8192]).toContain(engine.last.maxTokens);
  });

  it.each([
    ["The schema is invalid.", "invalid_prompt"],
    ["The input is longer than the model's context length.", "context_length_exceeded"],
  ])("gives the refusal '%s' as an HTTP status", async (refusal, code) => {
    const { callsign } = await start([{ refusal }]);
    const { status, error } = await callsign.attempt({ input: "Hi", stream: true });
    expect([status, error.code]).toEqual([400, code]);
    expect(error.message).toContain(refusal);
  });

  it.each([
    ["error", "failed"],
    ["none", "failed"],
    ["abort", "failed"],
    ["repetition", "incomplete"],
    ["unheard_of", "incomplete"],
  ])("releases no call from a stream that ends in %s", async (finish, status) => {
    const says = callTo("get_weather", "{}").replace("<|call|>", "");
    const { callsign } = await start([{ says, finish }]);
    const { response, events } = await callsign.stream({ input: "Hi", tools: [WEATHER] });

    expect(response.status).toBe(status);
    expect(typesOf(events)).not.toContain("response.function_call_arguments.done");
  });

  it("keeps a whole reply whose stream then breaks", async () => {
    const { callsign } = await start([{ says: HELLO, finish: "none" }]);
    const response = await callsign.create({ input: "Hi" });
    expect([response.status, response.usage.output_tokens]).toEqual(["completed", countOf(HELLO)]);
  });

  it("aborts the engine when the client leaves", async () => {
    const { callsign, engine } = await start([{ says: HELLO, pause: pauseAfter(4) }]);
    const stream = await callsign.open({ input: "Hi" });
    const { response } = await stream.until("response.created");
    stream.leave();

    await vi.waitFor(async () => {
      expect(engine.last.isAborted).toBe(true);
      expect((await callsign.get(`/v1/responses/${response.id}`)).status).toBe("cancelled");
    });
  });

  it("aborts an engine that runs past the stop token", async () => {
    const says = `${callTo("get_weather", "{}")}<|start|>assistant${HELLO}`;
    const pause = pauseAfter(countOf(says) - 1);
    const { callsign, engine } = await start([{ says, pause }]);

    const response = await callsign.create({ input: "Hi", tools: [WEATHER] });
    expect(typesOf(response.output)).toEqual(["function_call"]);
    expect(await callsign.repairs()).toEqual({ output_overran: 1 });
    await vi.waitFor(() => expect(engine.last.isAborted).toBe(true));
  });

  it("ends at a stop string in the answer, and not at one in the reasoning", async () => {
    const says = analysis("Ask how are they.") + HELLO;
    const { callsign, engine } = await start([{ says, pause: pauseAfter(countOf(says) - 1) }]);
    const { response } = await callsign.stream({ input: "Hi", stop: ["ow ar"] });

    expect([response.status, textOf(response)]).toEqual(["completed", "Hello there, h"]);
    await vi.waitFor(() => expect(engine.last.isAborted).toBe(true));
  });

  it("gives up on an engine that falls silent", async () => {
    const { callsign, engine } = await start([{ says: HELLO, pause: pauseAfter(4) }], {
      timeouts: { idle: 0.1 },
    });
    const { response } = await callsign.stream({ input: "Hi" });

    expect(response.error.message).toContain("timeouts.idle");
    await vi.waitFor(() => expect(engine.last.isAborted).toBe(true));
  });

  it("holds a reply to the limit on its size", async () => {
    const limits = { upstream_reply_bytes: 1000 };
    const { callsign } = await start([final(" word".repeat(300))], { limits });
    const { response } = await callsign.stream({ input: "Hi" });
    expect(response.error.message).toContain("limits.upstream_reply_bytes");
  });

  it("says that an engine is unhealthy, at the start", async () => {
    const { callsign } = await start([HELLO], { model: { isHealthy: false } });
    await vi.waitFor(
      () =>
        expect(callsign.logs).toContainEqual(
          expect.objectContaining({ level: 40, msg: expect.stringContaining("Loading") }),
        ),
      10_000,
    );
  });

  it("shares the turns among its workers", async () => {
    const workers = [1, 2].map(() => startTokenEngine(protocol, [HELLO], { incremental, service }));
    const engines = await Promise.all(workers);
    const callsign = await startCallsign({
      upstreams: [{ urls: engines.map(({ url }) => url), protocol, policy: "round_robin" }],
    });

    for (let turn = 0; turn < 6; turn++) await callsign.create({ input: "Hi" });
    expect(engines.map(({ generations }) => generations.length)).toEqual([3, 3]);
  });
});

describe("a client that does not read", () => {
  it("slows a gRPC engine down", async () => {
    const [long] = plainIds("-".repeat(64));
    const head = harmonyTokenizer.encode("<|channel|>final<|message|>");
    const says = head.concat(Array(2_000_000).fill(long));
    const { callsign, engine } = await startWithTokens([{ says, perChunk: 500 }], {
      protocol: "sglang-grpc",
    });

    const headers = { "content-type": "application/json" };
    const request = httpRequest(`${callsign.url}/v1/responses`, { method: "POST", headers });
    request.on("response", () => {}).on("error", () => {});
    request.end(JSON.stringify({ model: "gpt-oss", input: "Hi", stream: true }));

    await vi.waitFor(async () => {
      const { sent } = engine.last;
      await sleep(500);
      expect(engine.last.sent).toBe(sent);
    }, 20_000);
    expect(engine.last.sent).toBeLessThan(says.length);
    request.destroy();
  });
});
