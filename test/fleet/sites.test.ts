import { request } from "undici";
import { describe, expect, it } from "vitest";
import { startCallsign } from "../support/callsign.ts";

const APP = "https://app.example.com";

async function send({ url }, headers, method = "POST") {
  const body =
    method === "POST"
      ? JSON.stringify({ model: "demo", input: "Hi", stream: true, max_output_tokens: 1 })
      : undefined;
  const reply = await request(`${url}/v1/responses`, {
    method,
    body,
    headers: { "content-type": "application/json", ...headers },
  });
  return { status: reply.statusCode, headers: reply.headers, text: await reply.body.text() };
}

describe("a server without keys", () => {
  it.each([
    [{}, { host: "localhost:30000" }, 200],
    [{}, { host: "LOCALHOST" }, 200],
    [{}, { host: "[::1]:30000" }, 200],
    [{}, { host: "127.0.0.2" }, 200],
    [{}, { host: "evil.example:30000" }, 403],
    [{}, { host: "localhost.evil.example" }, 403],
    [{}, { host: "127.0.0.1.evil.example" }, 403],
    [{}, { host: "evil.example", origin: "http://evil.example" }, 403],
    [{}, { host: "localhost:1", origin: "http://localhost:1" }, 200],
    [{}, { host: "localhost:1", origin: "http://localhost:2" }, 403],
    [{}, { origin: APP }, 403],
    [{}, { origin: "null" }, 403],
    [{ allowed_hosts: ["Box"] }, { host: "box:1" }, 200],
    [{ allow_anonymous: true }, { host: "box:1" }, 200],
    [{ allow_anonymous: true }, { host: "box:1", origin: APP }, 403],
    [{ allow_anonymous: true, allowed_hosts: ["box"] }, { host: "evil.example" }, 403],
    [{ cors_origins: [APP] }, { origin: APP }, 200],
    [{ cors_origins: [APP] }, { origin: `${APP}.evil.example` }, 403],
  ])("and with %j answers %j with a %i", async (settings, headers, status) => {
    const reply = await send(await startCallsign(settings), headers);
    expect(reply.status).toBe(status);
    expect(reply.text.includes("foreign_origin")).toBe(status === 403);
  });
});

describe("a server with keys", () => {
  const keys = [{ key: "secret" }];
  const signed = { authorization: "Bearer secret", origin: APP };
  const preflight = {
    origin: APP,
    "access-control-request-method": "POST",
    "access-control-request-headers": "authorization",
  };

  it("answers to any name, and lets no page read it unasked", async () => {
    const callsign = await startCallsign({ keys });
    const replies = [
      await send(callsign, { ...signed, host: "api.example.com" }),
      await send(callsign, preflight, "OPTIONS"),
    ];
    expect(replies.map(({ status }) => status)).toEqual([200, 404]);
    expect(replies.map(({ headers }) => headers["access-control-allow-origin"])).toEqual([
      undefined,
      undefined,
    ]);
  });

  it("lets a listed origin ask first, and read its streams and its errors", async () => {
    const callsign = await startCallsign({ keys, cors_origins: [`${APP}/`] });
    const replies = [
      await send(callsign, preflight, "OPTIONS"),
      await send(callsign, signed),
      await send(callsign, { origin: APP }),
    ];

    expect(replies.map(({ status }) => status)).toEqual([204, 200, 401]);
    expect(replies.map(({ headers }) => headers["access-control-allow-origin"])).toEqual([
      APP,
      APP,
      APP,
    ]);
    expect(replies[0].headers["access-control-allow-headers"]).toBe("authorization");
    const other = await send(callsign, { ...signed, origin: "https://other.example" });
    expect(other.headers["access-control-allow-origin"]).toBeUndefined();
  });
});
