import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { finish, say, textReply } from "../support/chat-frames.ts";
import { held, toSse } from "../support/engine.ts";
import { textOf, typesOf } from "../support/items.ts";
import { openSocket, startWithSocket } from "../support/socket.ts";

const TOO_OLD = {
  type: "error",
  status: 400,
  error: { code: "websocket_connection_limit_reached" },
};

const eventually = (check) => vi.waitFor(check, 10_000);
const messagesOf = ({ logs }) => logs.map(({ msg }) => msg);

describe("a socket that reaches its age limit", () => {
  it("is told so, and closed", async () => {
    const { socket } = await startWithSocket([], { timeouts: { websocket: 0.05 } });
    expect(await socket.closed).toBe(1000);
    expect(socket.frames).toMatchObject([TOO_OLD]);
  });

  it("gets the end of its running response first", async () => {
    const answer = held([say("Sunny.")], finish());
    const { socket, engine } = await startWithSocket([answer], { timeouts: { websocket: 2 } });
    socket.steer(await socket.begin({ input: "Hi" }), "Shorter");
    socket.create({ input: "Next" });

    await socket.until("response.steer.failed");
    answer.release();
    expect((await socket.end()).status).toBe("completed");
    expect(await socket.next()).toMatchObject(TOO_OLD);
    expect([await socket.closed, engine.requests.length]).toEqual([1000, 1]);
  });
});

describe("a client that leaves", () => {
  it.each(["close", "terminate"])("by %s cancels its turn and its queue", async (way) => {
    const { socket, callsign, engine } = await startWithSocket([held([say("Hm")])]);
    const id = await socket.begin({ input: "Hi" });
    socket.create({ input: "Next" });
    socket.raw[way]();

    await engine.requests[0].closed;
    const stored = await eventually(() => callsign.get(`/v1/responses/${id}`));
    await callsign.stop();
    expect([stored.status, engine.requests.length]).toEqual(["cancelled", 1]);
  });

  it("without a word is found out by pings, which a live one answers", async () => {
    const routerOptions = { keepaliveMs: 20, stallMs: 1000 };
    const { socket, callsign } = await startWithSocket([textReply()], { routerOptions });
    const dead = await openSocket(callsign.url, { autoPong: false });

    expect(await dead.closed).toBe(1006);
    expect((await socket.turn({ input: "Hi" })).status).toBe("completed");
  });
});

describe("a client that does not read", () => {
  const PIECE = "x".repeat(32 * 1024);
  const MOST_PIECES = 2000;

  /** Writes until the router stops taking bytes, which `stalled` reports, and then ends. */
  function flood() {
    let report;
    const stalled = new Promise((resolve) => {
      report = resolve;
    });

    async function answer(response) {
      let pieces = 0;
      let isFlowing = true;
      while (isFlowing && pieces < MOST_PIECES) {
        pieces++;
        if (response.write(toSse([say(PIECE)]))) continue;
        isFlowing = await Promise.race([once(response, "drain"), pause(500, false)]);
      }
      report(pieces);
      response.end(toSse(finish()));
    }
    return Object.assign(answer, { stalled });
  }

  it("holds its upstream back, and loses nothing", async () => {
    const answer = flood();
    const { socket } = await startWithSocket([answer]);
    socket.raw.pause();
    socket.create({ input: "Hi", store: false });

    const pieces = await answer.stalled;
    expect(pieces).toBeLessThan(MOST_PIECES);
    socket.raw.resume();
    expect(textOf(await socket.end()).length).toBe(pieces * PIECE.length);
  });

  it("is dropped in the end, which cancels its turn", async () => {
    const { socket, callsign } = await startWithSocket([flood()], {
      routerOptions: { stallMs: 50 },
    });
    socket.raw.pause();
    socket.create({ input: "Hi", store: false });
    await eventually(() => expect(messagesOf(callsign)).toContain("Response cancelled"));
  });

  it("cannot pile up answers by sending more", async () => {
    const { socket, callsign } = await startWithSocket([], { routerOptions: { stallMs: 200 } });
    socket.raw.on("error", () => {}).pause();
    for (let count = 0; count < 500; count++) socket.steer("resp_unknown", PIECE + PIECE);

    await eventually(() => expect(messagesOf(callsign)).toContain("WebSocket closed"));
    const [, answered] = (await callsign.get("/metrics")).match(/event="failed"\} (\d+)/);
    expect(Number(answered)).toBeLessThan(500);
  });
});

describe("a stop", () => {
  it("is not held up by idle sockets, even one that never answers", async () => {
    const { socket, callsign } = await startWithSocket([]);
    (await openSocket(callsign.url)).raw.pause();

    await callsign.drain();
    expect([await socket.closed, socket.frames]).toEqual([1001, []]);
  });

  it("lets the running response end, and refuses the creates that wait", async () => {
    const answer = held([say("Sunny.")], finish());
    const { socket, callsign } = await startWithSocket([answer]);
    const idle = await openSocket(callsign.url);
    await socket.begin({ input: "Hi" });
    socket.create({ input: "Next" });
    await socket.delivered();

    const drained = callsign.drain();
    await idle.closed;
    answer.release();
    expect((await socket.end()).status).toBe("completed");
    expect(await socket.next()).toMatchObject({ type: "error", status: 503 });
    expect(await socket.closed).toBe(1001);
    await drained;
  });

  it("that cannot wait fails the running response", async () => {
    const { socket, callsign } = await startWithSocket([held([say("Hm")])]);
    await socket.begin({ input: "Hi" });
    await callsign.stop();

    expect(await socket.closed).toBe(1001);
    expect(typesOf(socket.frames.slice(-2))).toEqual(["error", "response.failed"]);
  });
});
