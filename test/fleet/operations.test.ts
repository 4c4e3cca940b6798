import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { text as readText } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { startCallsign } from "../support/callsign.ts";
import { finish, say } from "../support/chat-frames.ts";
import { held, status } from "../support/engine.ts";
import { metricOf, startFleet, startWorker } from "../support/fleet.ts";
import { textOf, user } from "../support/items.ts";
import { final } from "../support/tokens/harmony.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const namesIn = (text) => [...new Set(text.match(/callsign_\w+/g))].sort();

describe("the probes", () => {
  it("need no key, and only readiness depends on the workers", async () => {
    const { callsign, workers } = await startFleet(2, {
      keys: [{ key: "secret" }],
      failover: { health_interval: 0.05 },
    });
    const probe = (path) => callsign.withKey().request("GET", path);
    const statuses = () =>
      Promise.all(
        ["/health", "/liveness", "/readiness"].map(async (path) => (await probe(path)).status),
      );

    workers[0].kill();
    expect(await statuses()).toEqual([200, 200, 200]);
    workers[1].health = 503;
    await vi.waitFor(async () => expect(await statuses()).toEqual([200, 200, 503]));
    expect((await probe("/readiness")).body).toEqual({
      status: "unready",
      database: true,
      workers: false,
    });
  });

  it.each([
    [200, 200],
    [401, 200],
    [404, 200],
    [503, 503],
  ])("take a lone worker's %i at /health for a %i", async (health, expected) => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1);
    worker.health = health;
    for (const _ of [1, 2])
      expect((await callsign.request("GET", "/readiness")).status).toBe(expected);
    expect(worker.gets).toHaveLength(1);
  });
});

describe("the metrics", () => {
  it("count requests, responses, tokens, latencies and load", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1);
    const { id } = await callsign.create({ input: "Hi" });
    await callsign.stream({ input: "Hi" });
    await callsign.get(`/v1/responses/${id}`);
    worker.answer = held([say("Wait")]);
    await (await callsign.open({ input: "Hi" })).until("response.output_text.delta");

    const value = (name, ...labels) => metricOf(callsign, `callsign_${name}`, ...labels);
    expect(await value("requests_total", 'route="/v1/responses"', 'status="200"')).toBe(2);
    expect(await value("requests_total", 'route="/v1/responses/:id"')).toBe(1);
    expect(await value("responses_total", 'upstream="fleet"', "completed")).toBe(2);
    expect([await value("tokens_total", "input"), await value("tokens_total", "output")]).toEqual([
      20, 10,
    ]);
    expect(await value("time_to_first_token_seconds_count")).toBe(2);
    expect(await value("store_seconds_count", "write")).toBe(2);
    expect(await value("worker_load")).toBe(1);
    expect(await value("stream_mismatches_total", "fleet")).toBe(0);
  });

  it("have no label that a client chose, and no key", async () => {
    const { callsign } = await startFleet(1, { upstream: { query: { key: "chosen-secret" } } });
    await callsign.create({ model: "chosen", input: "Hi" });
    for (const path of ["/chosen", "/v1/responses/chosen", "/v1/models/chosen"])
      await callsign.request("GET", path);
    expect(await callsign.get("/metrics")).not.toContain("chosen");
  });

  it("are those that the docs list, and the example alerts use no others", async () => {
    const served = namesIn(
      (await (await startCallsign()).get("/metrics")).match(/^# TYPE \w+/gm).join(),
    );
    expect(namesIn(read("docs/operations.md"))).toEqual(served);
    expect(served).toEqual(expect.arrayContaining(namesIn(read("examples/alerts.yml"))));
  });

  it("are all that their own port serves, without a key", async () => {
    const metrics_port = await findFreePort();
    await startCallsign({ metrics_port, keys: [{ key: "secret" }] });
    const statusAt = async (path) =>
      (await fetch(`http://127.0.0.1:${metrics_port}${path}`)).status;
    expect([await statusAt("/metrics"), await statusAt("/v1/models")]).toEqual([200, 404]);
  });
});

describe("a client that leaves a large JSON reply unread", () => {
  it("is dropped", async () => {
    const callsign = await startCallsign({ timeouts: { unread: 0.2 } });
    const { id } = await callsign.post("/v1/conversations", {
      items: [user("x".repeat(30_000_000))],
    });
    const [reply] = await once(get(`${callsign.url}/v1/conversations/${id}/items`), "response");

    await pause(2000);
    await expect(readText(reply)).rejects.toThrow("aborted");
  });
});

describe("traceparent", () => {
  const trace = {
    traceparent: `00-${"a".repeat(32)}-${"b".repeat(16)}-01`,
    tracestate: "vendor=1",
  };
  const body = { model: "gpt-oss", input: "Hi" };

  it.each([
    ["chat", "responses"],
    ["responses", "responses"],
    ["chat", "embeddings"],
  ])("reaches a %s upstream from /v1/%s", async (protocol, path) => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1, { upstream: { protocol } });
    worker.answer = status(400, {});
    await callsign.request("POST", `/v1/${path}`, body, { headers: { ...trace, cookie: "a=b" } });
    await callsign.request("POST", `/v1/${path}`, body, {
      headers: { ...trace, traceparent: "junk" },
    });

    expect(worker.posts[0].headers).toMatchObject(trace);
    expect(worker.posts[0].headers).not.toHaveProperty("cookie");
    expect(Object.keys(worker.posts[1].headers).join()).not.toContain("trace");
  });

  it.each(["sglang-grpc", "vllm-completions"])("reaches a %s upstream", async (protocol) => {
    const { callsign, engine } = await startWithTokens([final("Hi")], { protocol });
    await callsign.request("POST", "/v1/responses", body, { headers: trace });
    expect(engine.last.headers).toMatchObject(trace);
  });
});

describe("a reload", () => {
  it("changes upstreams, keys and limits for new requests, while a running one ends as it began", async () => {
    const {
      callsign,
      workers: [old],
    } = await startFleet(1, { keys: [{ key: "old" }] });
    const answer = held([say("Half")], [say(" and half"), ...finish()]);
    old.answer = answer;
    const stream = await callsign.open({ input: "Hi" });
    await stream.until("response.output_text.delta");

    const fresh = await startWorker("fresh");
    await callsign.reload({
      upstreams: [{ urls: [fresh.url] }],
      keys: [{ key: "new", admin: true }],
      tenant_limits: { requests_per_minute: 1 },
    });
    const client = callsign.withKey("new");
    expect((await callsign.attempt({ input: "Hi" })).status).toBe(401);
    expect(textOf(await client.create({ input: "Hi" }))).toBe("fresh");
    expect((await client.attempt({ input: "Hi" })).status).toBe(429);
    expect(await client.get("/metrics")).not.toContain(old.url);

    answer.release();
    expect(textOf(await stream.end())).toBe("Half and half");
  });
});

describe("an upstream that takes each client's own key", () => {
  const start = () => startFleet(1, { upstream: { forward_key: true } });

  it("gets it on every route, and no request without one", async () => {
    const {
      callsign,
      workers: [worker],
    } = await start();
    const client = callsign.withKey("sk-alice-secret");
    worker.answer = [say("Hi"), ...finish()];
    await client.create({ input: "Hi" });
    await client.get("/v1/models");
    worker.answer = status(200, {});
    await client.post("/v1/embeddings", { model: "m" });

    expect((await callsign.attempt({ input: "Hi" })).status).toBe(401);
    expect([...worker.posts, ...worker.gets].map(({ headers }) => headers.authorization)).toEqual(
      Array(3).fill("Bearer sk-alice-secret"),
    );
  });

  it("passes on that it does not take one", async () => {
    const { callsign, workers } = await start();
    workers[0].answer = status(401, { error: { message: "Incorrect key: sk-al***et" } });
    const { status: code, error } = await callsign
      .withKey("sk-alice-secret")
      .attempt({ input: "Hi" });
    expect([code, error.message]).toEqual([401, "Upstream 'fleet' refused your key (401)."]);
  });

  it("makes each key a tenant", async () => {
    const { callsign } = await start();
    const { id } = await callsign.withKey("sk-alice-secret").create({ input: "Hi" });
    const statusFor = async (key) =>
      (await callsign.withKey(key).request("GET", `/v1/responses/${id}`)).status;
    expect([await statusFor("sk-alice-secret"), await statusFor("sk-bob")]).toEqual([200, 404]);
  });

  it.each([400, 500])(
    "cannot put it in an error or the log by quoting it in a %i",
    async (code) => {
      const {
        callsign,
        workers: [worker],
      } = await startFleet(1, {
        upstream: { forward_key: true },
        failover: { breaker_failures: 1 },
      });
      worker.answer = status(code, {
        error: { message: "No: sk-alice-secret", code: "sk-alice-secret" },
      });
      const { text } = await callsign.withKey("sk-alice-secret").attempt({ input: "Hi" });

      expect(text).toContain("No: [redacted]");
      expect(text + JSON.stringify(callsign.logs)).not.toContain("alice");
    },
  );
});

describe("a server that stores no responses", () => {
  it("says so in each, and refuses a conversation that would silently stay empty", async () => {
    const { callsign } = await startFleet(1, { store_responses: false });
    const { id, store } = await callsign.create({ input: "Hi", store: true });
    expect([store, (await callsign.request("GET", `/v1/responses/${id}`)).status]).toEqual([
      false,
      404,
    ]);

    const conversation = (await callsign.post("/v1/conversations", {})).id;
    expect((await callsign.attempt({ conversation, input: "Hi" })).error.param).toBe(
      "conversation",
    );
  });
});
