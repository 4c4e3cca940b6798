import { describe, expect, it } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { textOf } from "../support/items.ts";
import { final } from "../support/tokens/harmony.ts";
import { startTokenEngine, startWithTokens } from "../support/tokens/token-engine.ts";

const HELLO = final("Hello there.");

describe("SGLang with EAGLE, which reserves slots in the window", () => {
  const model = { window: 200, reserved: 8 };
  const start = (upstream) =>
    startWithTokens([HELLO], { protocol: "sglang-generate", model, upstream });

  it.each([undefined, 199, 32_000])(
    "is left to find the room when the client's limit is %s",
    async (max_output_tokens) => {
      const { callsign, engine } = await start();
      const response = await callsign.create({ input: "Hi", max_output_tokens });

      expect(textOf(response)).toBe("Hello there.");
      expect(engine.generations.map(({ maxTokens }) => maxTokens)).toEqual([null]);
    },
  );

  it("is asked again with a limit that fits, when the client's reaches into those slots", async () => {
    const { callsign, engine } = await start();
    await callsign.create({ input: "Hi" });
    const room = model.window - engine.last.prompt.length;

    const response = await callsign.create({ input: "Hi", max_output_tokens: room - 1 });
    expect(textOf(response)).toBe("Hello there.");
    expect(engine.last.maxTokens).toBe(room - model.reserved);
  });

  it("is left to find the room when its own window is configured", async () => {
    const { callsign } = await start({ context_window: model.window });
    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("Hello there.");
  });

  it("is sent the room in a configured window that is smaller than its own", async () => {
    const { callsign, engine } = await start({ context_window: 150 });
    await callsign.create({ input: "Hi" });
    expect(engine.last.prompt.length + engine.last.maxTokens).toBe(150);
  });
});

describe.each(["sglang-generate", "sglang-grpc"])("a busy SGLang, by %s", (protocol) => {
  const failover = { retries: 0, breaker_failures: 1 };

  it.each([
    "The request queue is full.",
    "The request is aborted by a higher priority request.",
    "Request waiting timeout reached.",
  ])("gives a 429 for '%s'", async (refusal) => {
    const { callsign } = await startWithTokens([{ refusal, status: 503 }], { protocol, failover });
    const { status, error } = await callsign.attempt({ input: "Hi" });
    expect([status, error.message]).toEqual([429, expect.stringContaining(refusal)]);
  });

  it("passes its turn to another worker, and keeps getting turns", async () => {
    const full = { refusal: "The request queue is full.", status: 503 };
    const busy = await startTokenEngine(protocol, [full]);
    const idle = await startTokenEngine(protocol, [HELLO]);
    const callsign = await startCallsign({
      upstreams: [{ urls: [busy.url, idle.url], protocol, policy: "round_robin" }],
      failover: { breaker_failures: 1 },
    });

    for (let turn = 0; turn < 6; turn++) await callsign.create({ input: "Hi" });
    expect(busy.generations.length).toBeGreaterThan(1);
  });
});
