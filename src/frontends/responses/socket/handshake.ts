import type { FastifyRequest } from "fastify";
import { WebSocket, WebSocketServer } from "ws";
import { ApiError } from "../../../protocol/errors.ts";
import type { Limits } from "../../../protocol/limits.ts";

const MESSAGE_TOO_BIG = 1009;

/**
 * Emits `oversized` just before `ws` closes the socket over a message that is too large. `ws`
 * itself reports that only after closing, when no error frame can be sent any more.
 */
class OversizeAwareSocket extends WebSocket {
  override close(code?: number, reason?: string | Buffer): void {
    // When `ws` echoes a peer's own close, it passes a reason, even if an empty one.
    if (code === MESSAGE_TOO_BIG && reason === undefined) this.emit("oversized");
    super.close(code, reason);
  }
}

/**
 * Completes the handshake with a 101, or throws a 400. Returns undefined if the client has left.
 */
export function acceptHandshake(
  { raw, id }: FastifyRequest,
  limits: Limits,
): WebSocket | undefined {
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: limits.body_bytes,
    // Our JSON parser checks UTF-8 itself, and its refusal leaves the socket open.
    skipUTF8Validation: true,
    WebSocket: OversizeAwareSocket,
  });
  server.on("headers", (headers) => headers.push(`x-request-id: ${id}`));
  server.on("wsClientError", ({ message }) => {
    throw new ApiError("malformedRequest", `Malformed WebSocket handshake: ${message}.`);
  });

  // Without `verifyClient`, `handleUpgrade` calls back or emits its error synchronously.
  let opened: WebSocket | undefined;
  server.handleUpgrade(raw, raw.socket, Buffer.alloc(0), (socket) => {
    opened = socket;
  });
  return opened;
}
