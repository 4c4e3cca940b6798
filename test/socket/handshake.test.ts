import { once } from "node:events";
import { Agent, request } from "node:http";
import { connect } from "node:net";
import { json } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { say, textReply } from "../support/chat-frames.ts";
import { held } from "../support/engine.ts";
import { openSocket, refusedHandshake, startWithSocket } from "../support/socket.ts";

const KEYS = [
  { key: "key-of-red", tenant: "red", admin: true },
  { key: "key-of-blue", tenant: "blue" },
];

async function ask(url, options, body) {
  const sent = request(`${url}/v1/responses`, options).end(body);
  const [reply] = await once(sent, "response");
  return { status: reply.statusCode, body: await json(reply), isReused: sent.reusedSocket };
}

describe("a handshake", () => {
  it("gets a request id, which the log lines of its turns carry", async () => {
    const { socket, callsign } = await startWithSocket([textReply()], { keys: KEYS });
    const { id } = await socket.turn({ input: "Hi" });

    expect(callsign.logs.find(({ response_id }) => response_id === id)).toMatchObject({
      request_id: socket.headers["x-request-id"],
      tenant: "red",
    });
  });

  it.each([
    ["no key", { keys: KEYS }, {}, 401, "invalid_api_key"],
    ["a wrong key", { keys: KEYS }, { key: "wrong" }, 401, "invalid_api_key"],
    ["a foreign Origin", {}, { origin: "https://other.example" }, 403, "foreign_origin"],
    ["a foreign Host", {}, { headers: { host: "other.example" } }, 403, "foreign_origin"],
    ["an unknown path", {}, { path: "/responses" }, 404, "unknown_url"],
  ])("with %s gets the HTTP error", async (_, settings, options, status, code) => {
    const { callsign } = await startWithEngine([], settings);
    const refusal = await refusedHandshake(callsign.url, options);

    expect(refusal).toMatchObject({ status, code });
    expect(refusal.headers["x-request-id"]).toMatch(/^req_/);
  });

  it("is taken from an allowed Origin, with a query and a trailing slash", async () => {
    const origin = "https://app.example";
    const { callsign } = await startWithEngine([textReply()], { cors_origins: [origin] });
    const socket = await openSocket(callsign.url, { origin, path: "/v1/responses/?model=m" });
    expect((await socket.turn({ input: "Hi" })).status).toBe("completed");
  });

  it("that is malformed gets a 400, and a plain GET a 404", async () => {
    const { callsign } = await startWithEngine();
    const headers = { connection: "upgrade", upgrade: "websocket" };

    const { status, body } = await ask(callsign.url, { headers });
    expect([status, body.error.message]).toEqual([400, expect.stringContaining("WebSocket-Key")]);
    expect((await ask(callsign.url, {})).status).toBe(404);
  });

  it("behind an unanswered request costs only its own connection", async () => {
    const { callsign } = await startWithEngine([held([say("Hm")])]);
    const body = JSON.stringify({ model: "m", input: "Hi" });
    const connection = connect(new URL(callsign.url).port, "127.0.0.1").resume();
    connection.write(
      "POST /v1/responses HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n" +
        `content-length: ${body.length}\r\n\r\n${body}` +
        "GET /v1/responses HTTP/1.1\r\nhost: localhost\r\n" +
        "connection: upgrade\r\nupgrade: websocket\r\n\r\n",
    );

    await once(connection, "close");
    expect(await callsign.get("/health")).toEqual({ status: "ok" });
  });
});

it("serves a request that offers another upgrade as plain HTTP", async () => {
  const { callsign, engine } = await startWithEngine([textReply()]);
  const headers = { connection: "Upgrade", upgrade: "h2c", "content-type": "application/json" };
  const options = { method: "POST", headers, agent: new Agent({ keepAlive: true }) };

  const reuses = [];
  for (const input of ["Hi", "é".repeat(200_000), "Bye"]) {
    const reply = await ask(callsign.url, options, JSON.stringify({ model: "m", input }));
    expect([reply.status, engine.lastBody.messages[0].content]).toEqual([200, input]);
    reuses.push(reply.isReused);
  }
  expect(reuses).toEqual([false, true, true]);
});

describe("a socket's key", () => {
  it("opens only its own tenant's responses", async () => {
    const { socket, callsign } = await startWithSocket([textReply()], { keys: KEYS });
    const { id } = await callsign.withKey("key-of-blue").create({ input: "Hi" });
    const refusal = await socket.refused({ input: "Hi", previous_response_id: id });
    expect(refusal.code).toBe("previous_response_not_found");
  });

  it.each([
    ["is revoked", [KEYS[1]]],
    ["passes to another tenant", [{ ...KEYS[0], tenant: "blue" }]],
  ])("stops working when it %s", async (_, keys) => {
    const { socket, callsign, engine } = await startWithSocket([textReply()], { keys: KEYS });
    await socket.turn({ input: "Hi" });
    await callsign.reload({ keys, upstreams: [{ urls: [engine.url] }] });

    expect(await socket.refused({ input: "Hi" })).toMatchObject({ status: 401 });
    expect([await socket.closed, engine.requests.length]).toEqual([1008, 1]);
  });

  it("is held to its tenant's limits", async () => {
    const settings = { tenant_limits: { requests_per_minute: 1 } };
    const { socket } = await startWithSocket([textReply()], settings);
    await socket.turn({ input: "Hi" });

    expect(await socket.refused({ input: "Hi" })).toMatchObject({
      status: 429,
      code: "rate_limit_exceeded",
      headers: { "retry-after": expect.stringMatching(/^\d+$/) },
    });
  });
});

it("counts sockets, their creates and their steers", async () => {
  const { socket, callsign } = await startWithSocket([textReply()]);
  await socket.turn({ input: "Hi" });
  await socket.refused({ input: 7 });
  socket.steer("resp_unknown", "Hi");
  await socket.next();

  expect((await callsign.get("/metrics")).split("\n")).toEqual(
    expect.arrayContaining([
      "callsign_open_websockets 1",
      'callsign_requests_total{method="GET",route="/v1/responses",status="101"} 1',
      'callsign_requests_total{method="WS",route="/v1/responses",status="200"} 1',
      'callsign_requests_total{method="WS",route="/v1/responses",status="400"} 1',
      'callsign_responses_total{upstream="mock",status="completed"} 1',
      'callsign_steer_events_total{event="failed"} 1',
    ]),
  );
});
