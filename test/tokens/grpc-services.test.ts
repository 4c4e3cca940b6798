import { describe, expect, it, vi } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { textOf } from "../support/items.ts";
import { startGrpcService } from "../support/tokens/grpc-engine.ts";
import { final } from "../support/tokens/harmony.ts";
import { pauseAfter } from "../support/tokens/scripts.ts";
import { startTokenEngine, startWithTokens } from "../support/tokens/token-engine.ts";

const HELLO = final("Hello there.");

describe("vLLM's gRPC", () => {
  const start = (scripts) =>
    startWithTokens(scripts, { protocol: "sglang-grpc", model: { service: "vllm" } });

  it("carries a seed", async () => {
    const { callsign, engine } = await start([HELLO]);
    await callsign.create({ input: "Hi", seed: -7 });
    expect(engine.last.options.seed).toBe(-7);
  });

  it("refuses a seed that needs more than 32 bits", async () => {
    const { callsign, engine } = await start([HELLO]);
    const { status, error } = await callsign.attempt({ input: "Hi", seed: 2 ** 31 });
    expect([status, error.param, engine.generations]).toEqual([400, "seed", []]);
  });

  it("aborts a generation by its id", async () => {
    const { callsign, engine } = await start([{ says: HELLO, pause: pauseAfter(4) }]);
    const stream = await callsign.open({ input: "Hi" });
    await stream.until("response.output_text.delta");
    stream.leave();
    await vi.waitFor(() => expect(engine.aborts).toEqual([engine.last.body.request_id]), 10_000);
  });

  it("is found when it takes SGLang's place at an address", async () => {
    const { callsign, engine } = await startWithTokens([HELLO], { protocol: "sglang-grpc" });
    await callsign.create({ input: "Hi" });
    engine.stop();

    await startTokenEngine("sglang-grpc", [HELLO], { service: "vllm", port: engine.port });
    const response = await vi.waitFor(() => callsign.create({ input: "Hi" }), {
      timeout: 20_000,
      interval: 200,
    });
    expect(textOf(response)).toBe("Hello there.");
  });
});

describe("a gRPC service that Callsign does not speak", () => {
  it.each([
    ["sglang.api.v1.SglangService", /sglang\.api\.v1.*HTTP address.*sglang-generate/],
    ["sglang.runtime.v1.SglangService", /sglang\.runtime\.v1.*HTTP address.*sglang-generate/],
    ["vllm.Control", /vllm\.Control.*HTTP address.*vllm-completions/],
    ["trtllm.TrtllmService", /no gRPC service that Callsign speaks.*HTTP address/],
  ])("is reported with the way out, at the start and to a client: %s", async (name, wayOut) => {
    const { url } = await startGrpcService(name);
    const callsign = await startCallsign({ upstreams: [{ urls: [url] }] });

    const warning = expect.objectContaining({ level: 40, msg: expect.stringMatching(wayOut) });
    await vi.waitFor(() => expect(callsign.logs).toContainEqual(warning), 10_000);
    expect((await callsign.attempt({ input: "Hi" })).error.message).toMatch(wayOut);
  });
});
