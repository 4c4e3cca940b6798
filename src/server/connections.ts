import type { Server } from "node:http";
import type { Socket } from "node:net";

/** The two ways in which a stopping server gets rid of its connections. */
export function watchConnections(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    // One whose upgrade was declined is announced again.
    if (sockets.has(socket)) return;
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });

  return {
    /** Closes every connection on which no request is under way. */
    closeIdle(): void {
      server.closeIdleConnections();
      // Pools and load balancers connect ahead of need, and Node counts such a connection as busy.
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    },

    /** Node's own `closeAllConnections` would leave the WebSockets open. */
    closeAll(): void {
      for (const socket of sockets) socket.destroy();
    },
  };
}
