import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { CpuShare } from "../../src/server/cpu-share.ts";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";

/** A share of the CPU on a clock that only the test moves. */
function startShare() {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const shed = [];
  const cpu = new CpuShare((event) => shed.push(event.reason));
  let isRunning = true;
  const turns = [];

  /** Starts streams, each of whose reads takes `readMs` of the thread. */
  function stream(tenant, count, readMs) {
    async function readOn() {
      await setImmediate();
      while (isRunning) {
        vi.advanceTimersByTime(readMs);
        await (cpu.pace(tenant) ?? setImmediate());
      }
    }
    for (let each = 0; each < count; each++) turns.push(cpu.run(tenant, readOn));
  }

  async function runFor(ms) {
    const end = performance.now() + ms;
    while (performance.now() < end) await setImmediate();
  }

  function end() {
    isRunning = false;
    return Promise.all(turns);
  }
  onTestFinished(() => void end());
  const outcomeFor = (tenant) =>
    cpu.run(tenant, async () => "served").catch(({ status, retryAfter }) => [status, retryAfter]);
  return { cpu, shed, stream, runFor, end, outcomeFor };
}

describe("more streams than the thread can serve", () => {
  it("have their tenant's new requests refused until they end, and no other tenant's", async () => {
    const { cpu, shed, stream, runFor, end, outcomeFor } = startShare();
    stream("a", 300, 2);
    await runFor(2000);

    expect(await outcomeFor("a")).toEqual([503, "1"]);
    expect([await outcomeFor("b"), cpu.pace("b"), shed]).toEqual(["served", undefined, ["cpu"]]);
    await end();
    expect(await outcomeFor("a")).toBe("served");
  });

  it("have a new tenant refused too, if each is another tenant's", async () => {
    const { stream, runFor, outcomeFor } = startShare();
    for (let tenant = 0; tenant < 300; tenant++) stream(`tenant ${tenant}`, 1, 2);
    await runFor(2000);
    expect(await outcomeFor("new")).toEqual([503, "1"]);
  });
});

it.each([
  ["many streams that the thread keeps up with", 300, 0.1],
  ["few streams on a thread that is slow for some other reason", 100, 10],
])("no request is refused beside %s", async (_, count, readMs) => {
  const { stream, runFor, outcomeFor } = startShare();
  stream("a", count, readMs);
  await runFor(3000);
  expect(await outcomeFor("a")).toBe("served");
});

describe("a burst of connections", () => {
  const body = JSON.stringify({ model: "test-model", input: "x".repeat(100_000), store: false });
  const head = (line) => `${line} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n`;
  const TURN = `${head("POST /v1/responses")}content-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
  const PROBE = `${head("GET /health")}\r\n`;

  it("is served whole, also where a client sends late, and beside clients that leave", async () => {
    const { callsign, engine } = await startWithEngine([textReply()]);
    const port = Number(new URL(callsign.url).port);
    const sockets = Array.from({ length: 100 }, () => connect(port, "127.0.0.1"));
    await Promise.all(sockets.map((socket) => once(socket, "connect")));
    const [late, probe, closing, resetting] = sockets.splice(-4);

    for (const socket of sockets) socket.write(TURN);
    probe.write(PROBE);
    closing.end();
    resetting.resetAndDestroy();
    const replies = await Promise.all([...sockets, probe].map((socket) => text(socket)));
    late.write(TURN);
    replies.push(await text(late));

    expect(replies.filter((reply) => !reply.startsWith("HTTP/1.1 200"))).toEqual([]);
    expect(engine.requests).toHaveLength(97);
  });
});
