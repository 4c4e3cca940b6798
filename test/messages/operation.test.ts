import { describe, expect, it, vi } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { say, textReply } from "../support/chat-frames.ts";
import { held, status } from "../support/engine.ts";
import { metricOf, startFleet } from "../support/fleet.ts";
import { user } from "../support/items.ts";
import { attemptMessage, createMessage, WEATHER_TOOL } from "../support/messages.ts";

const ANTHROPIC = { headers: { "anthropic-version": "2023-06-01" } };

describe("a key", () => {
  it.each([
    [{ "x-api-key": "right" }, 200],
    [{ authorization: "Bearer right", "anthropic-version": "2026-10-21" }, 200],
    [{ authorization: "Bearer right", "x-api-key": "for-anthropic" }, 200],
    [{ "x-api-key": "wrong" }, 401],
    [{}, 401],
  ])("in %j gives %i on every route of Anthropic's", async (given, code) => {
    const { callsign, engine } = await startWithEngine([textReply()], { keys: [{ key: "right" }] });
    engine.list({ id: "m" });
    const [client, headers] = [callsign.withKey(), { ...ANTHROPIC.headers, ...given }];
    const replies = [
      await attemptMessage(client, {}, { headers }),
      await attemptMessage(client, {}, { headers, path: "/v1/messages/count_tokens?beta=true" }),
      await client.request("GET", "/v1/models", undefined, { headers }),
    ];

    const expected = [code, code === 200 ? undefined : "authentication_error"];
    for (const { status, error } of replies) expect([status, error?.type]).toEqual(expected);
    expect(JSON.stringify([engine.requests, callsign.logs])).not.toMatch(/right|wrong/);
  });

  it("in `x-api-key` is forwarded to an upstream that takes clients' keys", async () => {
    const upstream = { forward_key: true };
    const { callsign, engine } = await startWithEngine([textReply()], { upstream });
    await createMessage(callsign, {}, { headers: { "x-api-key": "provider-key" } });
    expect(engine.requests[0].headers.authorization).toBe("Bearer provider-key");
  });
});

describe("a turn", () => {
  it("is counted and logged as any other, and not stored", async () => {
    const { callsign } = await startWithEngine([textReply()]);
    await createMessage(callsign, { stream: true });

    expect(await metricOf(callsign, "callsign_tokens_total", '"input"')).toBe(10);
    expect(await metricOf(callsign, "callsign_responses_total", '"completed"')).toBe(1);
    expect(await metricOf(callsign, "callsign_requests_total", '"/v1/messages"')).toBe(1);
    const { response_id } = callsign.logs.find(({ msg }) => msg === "Response completed");
    expect((await callsign.request("GET", `/v1/responses/${response_id}`)).status).toBe(404);
  });

  it("shares its tenant's rate limit with the Responses API", async () => {
    const tenants = { default: { requests_per_minute: 1 } };
    const { callsign } = await startWithEngine([textReply()], { tenants });
    await callsign.create({ input: "Hi" });

    const { status, error, headers } = await attemptMessage(callsign, {});
    expect([status, error.type]).toEqual([429, "rate_limit_error"]);
    expect(Number(headers.get("retry-after"))).toBeGreaterThan(0);
  });

  it("is a 529 while no worker is healthy", async () => {
    const failover = { health_interval: 0.02, health_failures: 1 };
    const { callsign, workers } = await startFleet(2, { failover });
    for (const worker of workers) worker.kill();

    await vi.waitFor(async () => {
      const { status, error } = await attemptMessage(callsign, {});
      expect([status, error.type]).toEqual([529, "overloaded_error"]);
    }, 5000);
  });

  it("stops its engine when the client leaves", async () => {
    const { callsign, engine } = await startWithEngine([held([say("Half")])]);
    const leaving = new AbortController();
    await fetch(`${callsign.url}/v1/messages`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ model: "m", max_tokens: 9, stream: true, messages: [user("Hi")] }),
      signal: leaving.signal,
    });

    leaving.abort();
    await expect(engine.requests[0].closed).resolves.toEqual([]);
  });

  it.each(["cache_aware", "consistent_hashing"])(
    "goes to its session's worker under %s, whatever its prompt",
    async (policy) => {
      const { callsign, workers } = await startFleet(4, { upstream: { policy } });
      const headers = { "x-claude-code-session-id": "one" };
      for (let turn = 0; turn < 8; turn++) {
        await createMessage(callsign, { messages: [user(`Task ${turn}`)] }, { headers });
      }
      expect(workers.map(({ posts }) => posts.length).sort()).toEqual([0, 0, 0, 8]);
    },
  );
});

describe("counting tokens", () => {
  const path = "/v1/messages/count_tokens";
  const body = { max_tokens: undefined, system: "x".repeat(400), tools: [WEATHER_TOOL] };

  it("asks the engine about the prompt that a turn would have", async () => {
    const { callsign, engine } = await startWithEngine([status(200, { count: 123 })]);
    const reply = await attemptMessage(callsign, body, { path });

    expect(reply.body).toEqual({ input_tokens: 123 });
    expect(reply.headers.get("x-callsign-token-count")).toBe("exact");
    expect(engine.lastBody).toMatchObject({
      messages: [{ role: "system" }, user("Hi")],
      tools: [{}],
    });
  });

  it("estimates where the engine cannot count", async () => {
    const { callsign } = await startWithEngine([status(404, "")]);
    const reply = await attemptMessage(callsign, body, { path });

    expect(reply.body.input_tokens).toBeGreaterThan(120);
    expect(reply.headers.get("x-callsign-token-count")).toBe("estimate");
  });
});

describe("the models", () => {
  const upstream = { models: ["a", "org/b", "c"], context_window: 4096 };
  const get = async (path) =>
    (await startWithEngine([], { upstream })).callsign.request("GET", path, undefined, ANTHROPIC);

  it.each([
    ["", ["a", "org/b", "c"], false],
    ["?limit=2", ["a", "org/b"], true],
    ["?limit=2&after_id=org/b", ["c"], false],
    ["?limit=1&before_id=c", ["org/b"], true],
  ])("are paged for Anthropic's SDKs by %j", async (query, ids, has_more) => {
    expect((await get(`/v1/models${query}`)).body).toMatchObject({
      data: ids.map((id) => ({ id, type: "model", display_name: id })),
      first_id: ids[0],
      last_id: ids.at(-1),
      has_more,
    });
  });

  it("each have their window", async () => {
    const { body } = await get("/v1/models/org/b");
    expect(body).toMatchObject({ max_input_tokens: 4096, created_at: expect.stringMatching(/Z$/) });
  });

  it.each([
    ["/v1/models/d", "not_found_error"],
    ["/v1/models?limit=0", "invalid_request_error"],
    ["/v1/models?after_id=d", "invalid_request_error"],
  ])("refuse %s in Anthropic's form", async (path, type) => {
    expect((await get(path)).body).toMatchObject({ type: "error", error: { type } });
  });
});
