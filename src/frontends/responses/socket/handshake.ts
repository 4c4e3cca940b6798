import type { FastifyRequest } from "fastify";
import { WebSocket, WebSocketServer } from "ws";
import { ApiError } from "../../../protocol/errors.ts";
import type { Limits } from "../../../protocol/limits.ts";

const MESSAGE_TOO_BIG = 1009;

/** `ws` closes over an oversized message before it reports it, which is too late to say why. */
class ExplainingSocket extends WebSocket {
  override close(code?: number, reason?: string | Buffer): void {
    // The echo of a peer's own close comes with a reason, if only an empty one.
    if (code === MESSAGE_TOO_BIG && reason === undefined) this.emit("oversized");
    super.close(code, reason);
  }
}

/** Answers with a 101, or throws the 400. Undefined if the client has left. */
export function shakeHands({ raw, id }: FastifyRequest, limits: Limits): WebSocket | undefined {
  const server = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: limits.body_bytes,
    // The JSON parser checks this, and its refusal leaves the socket open.
    skipUTF8Validation: true,
    WebSocket: ExplainingSocket,
  });
  server.on("headers", (headers) => headers.push(`x-request-id: ${id}`));
  server.on("wsClientError", ({ message }) => {
    throw new ApiError("malformedRequest", `Malformed WebSocket handshake: ${message}.`);
  });

  // With no `verifyClient`, all of this happens before the call returns.
  let opened: WebSocket | undefined;
  server.handleUpgrade(raw, raw.socket, Buffer.alloc(0), (socket) => {
    opened = socket;
  });
  return opened;
}
