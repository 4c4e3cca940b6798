import type { FastifyInstance } from "fastify";
import { ApiError } from "../../protocol/errors.ts";
import { unknownRoute } from "../send-error.ts";
import type { Services } from "../services.ts";
import { Session } from "./session.ts";
import { isHandshake } from "./upgrades.ts";
import { Wire } from "./wire.ts";

/** The WebSocket on `/v1/responses`. */
export function addSocketRoute(api: FastifyInstance, services: Services): void {
  const { limits, metrics, pacing } = services;
  const sessions = new Set<Session>();
  let stopping: ApiError | undefined;
  metrics.sockets.countOpen = () => sessions.size;

  api.get("/responses", { exposeHeadRoute: false }, async (request, reply) => {
    if (!isHandshake(request.raw)) throw unknownRoute(request);

    const { shakeHands } = await import("./handshake.ts");
    const { socket: connection } = request.raw;
    const socket = shakeHands(request, limits);
    reply.hijack().raw.detachSocket(connection);
    if (!socket) return;

    metrics.traffic.answered(request.method, request.routeOptions.url, 101);
    request.log.info({ tenant: request.identity.tenant }, "WebSocket opened");

    const session = new Session(new Wire(socket, connection, pacing), request, services);
    sessions.add(session);
    socket.once("close", (code) => {
      sessions.delete(session);
      request.log.info({ close_code: code }, "WebSocket closed");
    });
    if (stopping) session.end(stopping);
  });

  api.addHook("preClose", async () => {
    stopping = new ApiError("stopping", "Callsign is stopping. Connect again.");
    for (const session of sessions) session.end(stopping);
  });
}
