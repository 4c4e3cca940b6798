import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { describe, expect, it, vi } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { say, textReply } from "../support/chat-frames.ts";
import { held, status, toSse } from "../support/engine.ts";
import { startFleet } from "../support/fleet.ts";
import { assistant, user } from "../support/items.ts";
import { OpenAI } from "../support/sdk.ts";

const CHAT = { model: "test-model", messages: [user("Hi")] };

const post = ({ url }, body, { path = "chat/completions", ...options } = {}) =>
  fetch(`${url}/v1/${path}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
    ...options,
  });

describe("a relayed request", () => {
  it.each(["chat/completions", "completions", "embeddings"])(
    "to %s reaches a worker whole, with the upstream's key and name",
    async (path) => {
      const upstream = { api_key: "engine-key", models: { public: "own" } };
      const {
        callsign,
        workers: [worker],
      } = await startFleet(1, { upstream, keys: [{ key: "client-key" }] });
      worker.answer = status(200, '{ "as":  "it came" }');
      const body = { model: "public", unknown: { field: [1] } };

      expect((await callsign.withKey().request("POST", `/v1/${path}`, body)).status).toBe(401);
      expect((await callsign.request("POST", `/v1/${path}`, body)).text).toBe(
        '{ "as":  "it came" }',
      );
      expect(worker.posts).toMatchObject([
        {
          url: `/v1/${path}`,
          headers: { authorization: "Bearer engine-key" },
          body: { ...body, model: "own" },
        },
      ]);
    },
  );

  it("streams to the openai package as the worker writes", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1);
    const answer = held([say("One")], textReply(" two"));
    worker.answer = answer;
    const client = new OpenAI({ baseURL: `${callsign.url}/v1`, apiKey: "unused" });

    let text = "";
    for await (const chunk of await client.chat.completions.create({ ...CHAT, stream: true })) {
      text += chunk.choices[0]?.delta.content ?? "";
      answer.release();
    }
    expect(text).toBe("One two");
  });

  it("goes under /v1 on an engine whose own protocol does not", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1, { upstream: { protocol: "sglang-generate" } });
    await (await post(callsign, CHAT)).text();
    expect(worker.posts[0].url).toBe("/v1/chat/completions");
  });

  it("stays on one worker as its history grows", async () => {
    const { callsign, workers } = await startFleet(4);
    const messages = [user("Hi")];
    for (let turn = 0; turn < 6; turn++) {
      await (await post(callsign, { ...CHAT, messages })).text();
      messages.push(assistant("Yes?"), user(`Turn ${turn}`));
    }
    expect(workers.map(({ posts }) => posts.length).sort()).toEqual([0, 0, 0, 6]);
  });

  it.each([
    ["answers 500", status(500, "Oops")],
    ["answers with nothing", status(200, "")],
    [
      "dies in an unstreamed reply",
      (response) => response.writeHead(200).write("{", () => response.destroy()),
    ],
    [
      "dies after its status",
      (response) => response.writeHead(200).write("", () => response.destroy()),
    ],
  ])("goes to another worker when one %s", async (_, answer) => {
    const { callsign, workers } = await startFleet(2, { upstream: { policy: "round_robin" } });
    workers[0].answer = answer;
    expect(await (await post(callsign, CHAT)).text()).toBe(toSse(textReply("b")));
  });

  it("is broken off, and not ended, when its worker dies in the middle", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1);
    worker.answer = held([say("Half")]);
    const reply = await post(callsign, { ...CHAT, stream: true });
    worker.kill();

    await expect(reply.text()).rejects.toThrow();
    expect(callsign.logs.at(-1).msg).toContain("broke off its reply");
  });

  it("gets a worker's refusal, without the key", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1, { upstream: { api_key: "engine-key" } });
    worker.answer = status(400, { error: { message: "Bad n, engine-key", param: "n" } });
    const { status: code, error } = await callsign.request("POST", "/v1/chat/completions", CHAT);
    expect([code, error.param, error.message]).toEqual([
      400,
      "n",
      expect.stringContaining("Bad n, [redacted]"),
    ]);
  });

  it.each([
    [{}, 400, "'model'"],
    [{ model: "other" }, 404, "'demo'"],
    [{ model: "demo" }, 400, "only /v1/responses"],
  ])("of %j is refused", async (body, code, cause) => {
    const { status, error } = await (await startCallsign()).request("POST", "/v1/embeddings", body);
    expect([status, error.message]).toEqual([code, expect.stringContaining(cause)]);
  });

  it("stops its worker when the client leaves", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1);
    worker.answer = held([say("Half")]);
    const leaving = new AbortController();
    await post(callsign, { ...CHAT, stream: true }, { signal: leaving.signal });

    leaving.abort();
    await expect(worker.posts[0].closed).resolves.toEqual([]);
  });

  it("holds its worker back for a client that does not read, and then drops that client", async () => {
    const {
      callsign,
      workers: [worker],
    } = await startFleet(1, { timeouts: { unread: 1 } });
    const megabyte = Buffer.alloc(1024 * 1024, "x");
    let sent = 0;
    worker.answer = async (response) => {
      for (; sent < 500 && !response.destroyed; sent++) {
        if (!response.write(megabyte))
          await Promise.race([once(response, "drain"), worker.posts[0].closed]);
      }
    };

    const request = httpRequest(`${callsign.url}/v1/completions`, {
      method: "POST",
      headers: { "content-type": "application/json" },
    });
    request
      .on("response", (reply) => reply.on("error", () => {}))
      .end(JSON.stringify({ ...CHAT, stream: true }));
    await vi.waitFor(() => expect(worker.posts).toHaveLength(1));
    await worker.posts[0].closed;
    expect(sent).toBeLessThan(50);
    request.destroy();
  });
});
