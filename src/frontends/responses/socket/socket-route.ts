import type { FastifyInstance } from "fastify";
import { ApiError } from "../../../protocol/errors.ts";
import { unknownRoute } from "../../http/send-error.ts";
import { JsonSocket } from "./json-socket.ts";
import { SocketSession } from "./session.ts";
import type { SocketDependencies } from "./socket-turn.ts";
import { isHandshake, routeUpgrades } from "./upgrades.ts";

/** Adds the WebSocket endpoint at `/v1/responses`. */
export function addSocketRoute(api: FastifyInstance, dependencies: SocketDependencies): void {
  const { limits, observe, timings } = dependencies;
  const sessions = new Set<SocketSession>();
  let stopping: ApiError | undefined;

  routeUpgrades(api);
  api.get("/responses", { exposeHeadRoute: false }, async (request, reply) => {
    if (!isHandshake(request.raw)) throw unknownRoute(request);

    const { acceptHandshake } = await import("./handshake.ts");
    const { socket: connection } = request.raw;
    const socket = acceptHandshake(request, limits);
    reply.hijack().raw.detachSocket(connection);
    if (!socket) return;

    observe({
      type: "request_answered",
      method: request.method,
      route: request.routeOptions.url,
      status: 101,
    });
    request.log.info({ tenant: request.identity.tenant }, "WebSocket opened");

    const session = new SocketSession(
      new JsonSocket(socket, connection, timings, request.memory),
      request,
      dependencies,
    );
    sessions.add(session);
    observe({ type: "socket_opened" });
    socket.once("close", (code) => {
      sessions.delete(session);
      observe({ type: "socket_closed" });
      request.log.info({ close_code: code }, "WebSocket closed");
    });
    if (stopping) session.end(stopping);
  });

  api.addHook("preClose", async () => {
    stopping = new ApiError("stopping", "Callsign is stopping. Connect again.");
    for (const session of sessions) session.end(stopping);
  });
}
