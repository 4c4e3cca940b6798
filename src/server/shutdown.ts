import type { Server } from "node:http";
import type { Socket } from "node:net";
import { ApiError } from "../protocol/errors.ts";

/** Tracks a server's connections, so that they can be closed when it shuts down. */
export function watchConnections(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => {
    // A connection whose upgrade was declined is emitted a second time.
    if (sockets.has(socket)) return;
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });

  return {
    /** Closes every connection on which no request is under way. */
    closeIdle(): void {
      server.closeIdleConnections();
      // Pools and load balancers connect in advance, and Node counts an unused connection as busy.
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    },

    /** Closes every connection. Node's `closeAllConnections` would leave the WebSockets open. */
    closeAll(): void {
      for (const socket of sockets) socket.destroy();
    },
  };
}

/**
 * Tracks the running turns. Waiting for connections is not enough at shutdown, because a turn is
 * still stored after its client has disconnected.
 */
export class RunningTurns {
  /**
   * The turns, with gaps that are used again. V8 links a Map's outgrown tables together, and those
   * would keep every ended turn in memory until the next full garbage collection.
   */
  readonly #slots: ({ controller: AbortController; result: Promise<unknown> } | undefined)[] = [];
  readonly #freeSlots: number[] = [];

  /** Runs a turn, and aborts its controller if the server has to stop before it has ended. */
  run<Result>(controller: AbortController, turn: () => Promise<Result>): Promise<Result> {
    const result = turn().finally(() => {
      this.#slots[slot] = undefined;
      this.#freeSlots.push(slot);
    });
    const slot = this.#freeSlots.pop() ?? this.#slots.length;
    this.#slots[slot] = { controller, result };
    return result;
  }

  failAll(): void {
    const error = new ApiError("stopping", "Callsign was stopped before this response had ended.");
    for (const turn of this.#slots) turn?.controller.abort(error);
  }

  async ended(): Promise<void> {
    await Promise.allSettled(this.#slots.map((turn) => turn?.result));
  }
}
