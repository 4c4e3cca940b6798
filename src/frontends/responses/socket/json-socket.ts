import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import type { StreamTimings } from "../../../turn/heartbeat.ts";
import { Backlog } from "../../http/backlog.ts";

/** How long a peer gets to answer our close frame, once that has been sent. */
const CLOSE_WAIT_MS = 500;

interface JsonSocketListener {
  message(bytes: Buffer): void;
  /** Called when a message exceeds the size limit. One last frame can still be sent. */
  oversized(): void;
  /** Called when nothing more can be sent. It may be called more than once. */
  closed(): void;
}

/**
 * Sends and receives JSON over a WebSocket. It drops a peer that is dead or has stopped reading.
 */
export class JsonSocket {
  readonly #socket: WebSocket;
  readonly #connection: Socket;
  readonly #backlog: Backlog;

  constructor(socket: WebSocket, connection: Socket, { keepaliveMs, stallMs }: StreamTimings) {
    this.#socket = socket;
    this.#connection = connection;
    this.#backlog = new Backlog(connection, stallMs, () => socket.terminate());

    let pongTimeout: NodeJS.Timeout | undefined;
    const pings = setInterval(() => {
      pongTimeout ??= setTimeout(() => socket.terminate(), stallMs);
      socket.ping();
    }, keepaliveMs);
    const clearPongTimeout = () => {
      clearTimeout(pongTimeout);
      pongTimeout = undefined;
    };

    connection.on("data", () => {
      clearPongTimeout();
      this.#pauseWhileBehind();
    });
    socket.once("close", () => {
      clearPongTimeout();
      clearInterval(pings);
    });
  }

  listen({ message, oversized, closed }: JsonSocketListener): void {
    this.#socket.on("message", (data) => {
      if (Buffer.isBuffer(data)) message(data);
    });
    this.#socket.on("oversized", oversized).on("close", closed);
    // After a protocol violation, `ws` starts a closing handshake that the peer may never finish.
    this.#socket.on("error", () => {
      closed();
      this.#terminateSoon();
    });
  }

  /** Sends a frame. The frames of one tick, such as those of one upstream read, share one write. */
  send(frame: object): void {
    if (this.#socket.readyState !== this.#socket.OPEN) return;
    if (this.#connection.writableCorked === 0) {
      this.#connection.cork();
      process.nextTick(() => this.#connection.uncork());
    }
    this.#socket.send(JSON.stringify(frame));
  }

  backlog(): Promise<void> | undefined {
    return this.#backlog.pending();
  }

  close(code: number): void {
    this.#socket.close(code);
    this.#terminateSoon();
  }

  async #terminateSoon(): Promise<void> {
    await this.backlog();
    setTimeout(() => this.#socket.terminate(), CLOSE_WAIT_MS).unref();
  }

  /** Stops reading from a client that is behind, since each message adds a reply to its backlog. */
  #pauseWhileBehind(): void {
    const backlog = this.backlog();
    if (!backlog) return;
    this.#socket.pause();
    void backlog.then(() => this.#socket.resume());
  }
}
