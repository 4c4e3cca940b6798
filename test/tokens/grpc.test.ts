import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import WIRE from "../fixtures/sglang-grpc-wire.json" with { type: "json" };
import { startCallsign } from "../support/callsign.ts";
import { textOf, WEATHER } from "../support/items.ts";
import { SCHEDULER } from "../support/tokens/grpc-engine.ts";
import { final } from "../support/tokens/harmony.ts";
import { pauseAfter } from "../support/tokens/scripts.ts";
import { startTokenEngine, startWithTokens } from "../support/tokens/token-engine.ts";

const HELLO = final("Hello there.");
const start = (scripts, options) =>
  startWithTokens(scripts, { protocol: "sglang-grpc", ...options });

describe("our .proto file", () => {
  const { path, requestSerialize, responseSerialize, responseDeserialize } = SCHEDULER.Generate;

  it("has the engine's path", () => {
    expect(path).toBe(WIRE.path);
  });

  it.each(WIRE.cases)(
    "gives a $type the bytes that the engine's own file does",
    ({ type, value, hex }) => {
      const isRequest = type === "GenerateRequest";
      expect((isRequest ? requestSerialize : responseSerialize)(value).toString("hex")).toBe(hex);
      if (!isRequest) expect(responseDeserialize(Buffer.from(hex, "hex"))).toMatchObject(value);
    },
  );
});

describe("SGLang's gRPC", () => {
  it("is the protocol of a grpc:// URL, and is sent every number that may not be zero", async () => {
    const engine = await startTokenEngine("sglang-grpc", [HELLO]);
    const callsign = await startCallsign({ upstreams: [{ urls: [engine.url] }] });

    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("Hello there.");
    expect(engine.last.body).toMatchObject({
      stream: true,
      logprob_start_len: -1,
      sampling_params: { n: 1 },
    });
  });

  it("gives each generation its own id, and aborts by it", async () => {
    const { callsign, engine } = await start([HELLO, { says: HELLO, pause: pauseAfter(4) }]);
    await callsign.create({ input: "Hi" });
    const stream = await callsign.open({ input: "Hi" });
    await stream.until("response.output_text.delta");
    stream.leave();

    const [first, second] = engine.generations.map(({ body }) => body.request_id);
    expect(first).not.toBe(second);
    await vi.waitFor(() => expect(engine.aborts).toEqual([second]));
  });

  it("knows gpt-oss by its architecture, and never stops it at the end of its reasoning", async () => {
    const model = { name: "fine-tune", architecture: "gpt_oss", stopIds: [200_007] };
    const { callsign, engine } = await start([HELLO], { model });
    await callsign.create({ input: "Hi" });
    expect(engine.last.options.stop_token_ids).toEqual([200_002, 200_012]);
  });

  it("does not take another architecture for gpt-oss because a client calls it so", async () => {
    const { callsign } = await start([HELLO], { model: { name: "qwen", architecture: "qwen3" } });
    const { status, error } = await callsign.attempt({ model: "gpt-oss-20b", input: "Hi" });
    expect([status, error.message]).toEqual([
      400,
      expect.stringContaining("has no tokenizer for 'qwen'"),
    ]);
  });

  it("applies the model's own sampling defaults under the client's options", async () => {
    const { callsign, engine } = await start([HELLO], {
      model: { sampling: { temperature: 0.5, top_k: 20 } },
    });
    await callsign.create({ input: "Hi", top_k: 3 });
    expect(engine.last.options).toMatchObject({ temperature: 0.5, top_k: 3 });
  });

  it("refuses a seed, for which it has no field", async () => {
    const { callsign, engine } = await start([HELLO]);
    const { error } = await callsign.attempt({ input: "Hi", seed: 1 });
    expect([error.code, error.param, engine.generations]).toEqual([
      "unsupported_parameter",
      "seed",
      [],
    ]);
  });

  it.each([
    ["top_k", 2_147_483_653],
    ["repetition_penalty", 1e-50],
    ["repetition_penalty", 1e39],
  ])("refuses a %s of %d, which would arrive as another number", async (option, value) => {
    const { callsign, engine } = await start([HELLO]);
    const { status, error } = await callsign.attempt({ input: "Hi", [option]: value });
    expect([status, error.param, engine.generations]).toEqual([400, option, []]);
  });

  it.each([{ top_k: 1.5 }, { top_k: -2 }, { min_p: 2 }, { temperature: -1 }])(
    "refuses the configured default %j",
    async (body) => {
      const { callsign, engine } = await start([HELLO], { upstream: { body } });
      const { error } = await callsign.attempt({ input: "Hi" });
      expect([error.param, engine.generations]).toEqual([Object.keys(body)[0], []]);
    },
  );

  it("is sent the highest limit that fits 32 bits, in place of a higher one", async () => {
    const { callsign, engine } = await start([HELLO], { model: { isDiscreet: true } });
    await callsign.create({ model: "gpt-oss", input: "Hi", max_output_tokens: 2 ** 32 + 5 });
    expect(engine.last.maxTokens).toBe(2 ** 31 - 1);
  });

  it.each(["The request queue is full.", "larger than max"])(
    "refuses a request for good though the refusal quotes %j",
    async (words) => {
      const { callsign, engine } = await start([{ refusal: `Bad value: '${words}'`, status: 400 }]);
      expect([(await callsign.attempt({ input: "Hi" })).status, engine.generations.length]).toEqual(
        [400, 1],
      );
    },
  );

  it("takes an abort before the first token for the refusal of a grammar, if one was sent", async () => {
    const { callsign } = await start([{ finish: "abort" }], { failover: { retries: 0 } });
    const forced = { input: "Hi", tools: [WEATHER], tool_choice: "required" };

    const { status, error } = await callsign.attempt(forced);
    expect([status, error.message]).toEqual([400, expect.stringContaining("grammar")]);
    expect((await callsign.attempt({ input: "Hi" })).status).toBe(502);
  });

  it.each([
    ["an abort", { finish: "abort" }],
    ["a status", { status: 422, refusal: "Failed to compile structural_tag grammar: Lookbehind" }],
  ])("is sent a looser schema after refusing a grammar by %s", async (_, refusal) => {
    const { callsign, engine } = await start([refusal, final('"ab"')]);
    const schema = { type: "string", pattern: "(?<=a)b" };
    const format = { type: "json_schema", name: "word", strict: true, schema };

    expect(textOf(await callsign.create({ input: "Hi", text: { format } }))).toBe('"ab"');
    const hasPattern = ({ constraint }) => constraint.includes('"pattern":');
    expect(engine.generations.map(hasPattern)).toEqual([true, false]);
  });

  it.each([
    [503, 502, "Request running timeout reached."],
    [429, 429, "Too many requests."],
  ])("passes on the engine's own %i, and does not call it unreachable", async (...row) => {
    const [status, expected, refusal] = row;
    const { callsign } = await start([{ refusal, status }], { failover: { retries: 0 } });
    const reply = await callsign.attempt({ input: "Hi" });
    expect([reply.status, reply.error.message]).toEqual([
      expected,
      `Upstream 'mock' reported an error: ${refusal}`,
    ]);
  });

  it("is healthy though its check takes longer than timeouts.connect", async () => {
    const model = { beforeHealth: () => sleep(2000) };
    const { callsign } = await start([HELLO], { model, timeouts: { connect: 1 } });
    await vi.waitFor(async () => {
      expect((await callsign.request("GET", "/readiness")).status).toBe(200);
    }, 20_000);
  });

  it("fails a stream whose engine dies, says where it is missed, and finds it again", async () => {
    const { callsign, engine } = await start([{ says: HELLO, pause: pauseAfter(4) }]);
    const stream = await callsign.open({ input: "Hi" });
    await stream.until("response.output_text.delta");
    engine.stop();
    expect((await stream.end()).status).toBe("failed");

    const { error } = await callsign.attempt({ input: "Hi" });
    expect(error.message).toContain(`unreachable at ${engine.url}`);

    await startTokenEngine("sglang-grpc", [HELLO], { port: engine.port });
    await vi.waitFor(() => callsign.create({ input: "Hi" }), { timeout: 10_000, interval: 200 });
  });
});
