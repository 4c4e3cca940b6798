import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { text as readText } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { finish, say } from "../support/chat-frames.ts";
import { expectSoundStream } from "../support/client.ts";
import { held, status, toSse } from "../support/engine.ts";
import { textOf, typesOf } from "../support/items.ts";

describe("a stream from a slow upstream", () => {
  const routerOptions = { statusWaitMs: 20, keepaliveMs: 20 };

  it("begins without the upstream's status, and reports a late refusal as a failure", async () => {
    let refuse;
    const silent = (response) => {
      refuse = () => status(400, { error: { message: "No." } })(response);
    };
    const { callsign } = await startWithEngine([silent], { routerOptions });

    const stream = await callsign.open({ input: "Hi" });
    await stream.until("keepalive");
    await vi.waitFor(() => refuse());

    expect((await stream.end()).error.code).toBe("invalid_prompt");
    expect(typesOf(stream.events)[0]).toBe("response.created");
  });

  it("is kept alive by events in the middle of an item", async () => {
    const answer = held([say("One")], [say(" two"), ...finish()]);
    const { callsign } = await startWithEngine([answer], { routerOptions: { keepaliveMs: 20 } });

    const stream = await callsign.open({ input: "Hi" });
    await stream.until("keepalive");
    answer.release();
    expect(textOf(await stream.end())).toBe("One two");
  });
});

describe("a client that reads slowly", () => {
  const PIECE = "x".repeat(32 * 1024);
  const MOST_PIECES = 2000;

  /** Writes until the router stops taking bytes, which `stalled` reports, and then ends. */
  function flood(headers) {
    let report;
    const stalled = new Promise((resolve) => {
      report = resolve;
    });

    async function answer(response) {
      response.writeHead(200, headers);
      let pieces = 0;
      let isFlowing = true;
      while (isFlowing && pieces < MOST_PIECES) {
        pieces++;
        if (response.write(toSse([say(PIECE)]))) continue;
        isFlowing = await Promise.race([once(response, "drain"), pause(500, false)]);
      }
      report(pieces);
      response.end(toSse(finish().slice(0, 2)));
    }
    return Object.assign(answer, { stalled });
  }

  async function openUnread(url, fields = {}) {
    const headers = { "content-type": "application/json" };
    const request = httpRequest(`${url}/v1/responses`, { method: "POST", headers });
    request.end(JSON.stringify({ model: "m", input: "Hi", stream: true, ...fields }));
    const [reply] = await once(request, "response");
    return reply.on("error", () => {});
  }

  it.each([
    ["keeps its connection", {}],
    ["closes its connection", { connection: "close" }],
  ])("holds back an upstream that %s, and loses nothing", async (_, headers) => {
    const answer = flood(headers);
    const { callsign } = await startWithEngine([answer]);

    const reply = await openUnread(callsign.url, { store: false });
    const pieces = await answer.stalled;
    expect(pieces).toBeLessThan(MOST_PIECES);

    const { response } = expectSoundStream(await readText(reply)).at(-1);
    expect([response.status, textOf(response).length]).toEqual([
      "completed",
      pieces * PIECE.length,
    ]);
  });

  it("is dropped when it stops for good, which frees its conversation", async () => {
    const { callsign, engine } = await startWithEngine([flood({})], {
      routerOptions: { stallMs: 50 },
    });
    const { id } = await callsign.post("/v1/conversations", {});

    await openUnread(callsign.url, { conversation: id });
    await engine.requests[0].closed;
    await vi.waitFor(() => callsign.post(`/v1/conversations/${id}/items`, { items: [] }), 10_000);
    expect(callsign.logs.map(({ msg }) => msg)).toContain("Response cancelled");
  });
});
