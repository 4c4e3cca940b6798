import type { Server } from "node:http";
import type { Socket } from "node:net";
import { setImmediate } from "node:timers/promises";
import { AcceptWatch, noteConnection } from "../base/accept-watch.ts";

/** More new connections than this in one window are a burst. */
const BURST_SIZE = 32;
const WINDOW_MS = 250;

/** Reading one request takes up to a millisecond. */
const STARTS_PER_ITERATION = 4;

/** A connection that has sent nothing by now is left to the server's own time-outs. */
const FIRST_BYTES_MS = 1000;

const PROBE = /^GET \/(health|liveness|readiness)\b/;

/**
 * Node accepts one connection in each iteration of its event loop, so a probe would wait until every
 * request ahead of it had been read. In a burst, connections are therefore all accepted first, which is
 * cheap. A probe is then served at once, and the others in their order.
 */
export function acceptBurstsFirst(server: Server): void {
  const httpListeners = server.listeners("connection");
  const waiting: (() => void)[] = [];
  const accepts = new AcceptWatch();
  let windowEnd = 0;
  let count = 0;

  function serve(socket: Socket): void {
    for (const listener of httpListeners) listener.call(server, socket);
  }

  function hold(socket: Socket): void {
    const destroy = () => socket.destroy();
    const timer = setTimeout(start, FIRST_BYTES_MS);
    socket.on("error", destroy).once("data", sort);

    function sort(first: Buffer): void {
      clearTimeout(timer);
      socket.pause().unshift(first);
      if (PROBE.test(first.toString("latin1", 0, 32))) start();
      else if (waiting.push(start) === 1) void startWaiting();
    }

    function start(): void {
      if (socket.destroyed || socket.readableEnded) return void destroy();
      socket.off("error", destroy).off("data", sort);
      serve(socket);
      socket.resume();
    }
  }

  async function startWaiting(): Promise<void> {
    do {
      await setImmediate();
      await accepts.untilQuiet();
      for (const start of waiting.splice(0, STARTS_PER_ITERATION)) start();
    } while (waiting.length > 0);
  }

  server.removeAllListeners("connection").on("connection", (socket) => {
    const now = performance.now();
    if (now > windowEnd) [windowEnd, count] = [now + WINDOW_MS, 0];
    noteConnection();
    if (++count > BURST_SIZE || waiting.length > 0) hold(socket);
    else serve(socket);
  });
}
