import { type IncomingMessage, type Server, ServerResponse } from "node:http";
import type { FastifyInstance } from "fastify";

// `@fastify/websocket` (11.3) cannot replace this file and handshake.ts:
// - It takes every request with an `Upgrade` header for a handshake, on every route. An ordinary
//   request that offers `h2c` would lose its body and be refused.
// - It hijacks the reply before `ws` checks the handshake, so a malformed one would bypass our
//   error handler, and with it the JSON error, the log and the metrics.
// - It loads `ws` when the server starts, and not at the first handshake.

/** Matches the WebSocket's path, and tolerates extra slashes as Fastify's router does. */
const SOCKET_PATH = /^\/+v1\/+responses\/*(\?|$)/;

const handshakes = new WeakSet<IncomingMessage>();

/** Whether the request arrived as a WebSocket upgrade, so that its socket can be taken over. */
export function isHandshake(request: IncomingMessage): boolean {
  return handshakes.has(request);
}

/** Routes WebSocket handshakes through Fastify, so that they pass the same hooks as any request. */
export function routeUpgrades(app: FastifyInstance): void {
  app.server.on("upgrade", (request, _, head) => {
    const { method, url = "", headers, socket } = request;
    if (head.length > 0) socket.unshift(head);

    const wantsSocket = method === "GET" && headers.upgrade?.toLowerCase() === "websocket";
    if (wantsSocket && SOCKET_PATH.test(url)) routeHandshake(app, request);
    else serveAsHttp(app.server, request);
  });
}

function routeHandshake(app: FastifyInstance, request: IncomingMessage): void {
  const { socket } = request;
  socket.on("error", () => socket.destroy());

  const refusal = new ServerResponse(request);
  refusal.shouldKeepAlive = false;
  refusal.once("finish", () => socket.destroySoon());
  try {
    refusal.assignSocket(socket);
  } catch {
    // The reply to an earlier, pipelined request is still being written.
    socket.destroy();
    return;
  }

  handshakes.add(request);
  app.routing(request, refusal);
}

/**
 * Serves an upgrade request as plain HTTP. Node emits `upgrade` for every request with that header,
 * and leaves its body unread. Java's client offers `h2c` on ordinary requests, so the request is
 * fed back to the server without the header.
 */
function serveAsHttp(server: Server, request: IncomingMessage): void {
  const { method, url, httpVersion, rawHeaders, socket } = request;
  const fields = rawHeaders.flatMap((name, at) =>
    at % 2 === 0 && name.toLowerCase() !== "upgrade" ? [`${name}:${rawHeaders[at + 1]}`] : [],
  );

  const head = [`${method} ${url} HTTP/${httpVersion}`, ...fields, "", ""].join("\r\n");
  socket.unshift(Buffer.from(head, "latin1"));
  server.emit("connection", socket);
}
