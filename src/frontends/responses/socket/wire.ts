import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import type { StreamTimings } from "../../../turn/heartbeat.ts";
import { Backlog } from "../../http/backlog.ts";

/** How long a peer gets to answer our close, once it has been sent. */
const CLOSE_WAIT_MS = 500;

interface WireListener {
  message(bytes: Buffer): void;
  /** A message is past the limit. One last frame can be sent. */
  oversized(): void;
  /** Nothing more can be sent. It may be said more than once. */
  gone(): void;
}

/** JSON frames over a WebSocket. It drops a peer that has died, or that has stopped reading. */
export class Wire {
  readonly #socket: WebSocket;
  readonly #connection: Socket;
  readonly #backlog: Backlog;

  constructor(socket: WebSocket, connection: Socket, { keepaliveMs, stallMs }: StreamTimings) {
    this.#socket = socket;
    this.#connection = connection;
    this.#backlog = new Backlog(connection, stallMs, () => socket.terminate());

    let unanswered: NodeJS.Timeout | undefined;
    const pings = setInterval(() => {
      unanswered ??= setTimeout(() => socket.terminate(), stallMs);
      socket.ping();
    }, keepaliveMs);
    const heard = () => {
      clearTimeout(unanswered);
      unanswered = undefined;
    };

    connection.on("data", () => {
      heard();
      this.#holdWhileBehind();
    });
    socket.once("close", () => {
      heard();
      clearInterval(pings);
    });
  }

  listen({ message, oversized, gone }: WireListener): void {
    this.#socket.on("message", (data) => {
      if (Buffer.isBuffer(data)) message(data);
    });
    this.#socket.on("oversized", oversized).on("close", gone);
    // After a breach of the protocol, `ws` has begun to close, and the peer may never finish.
    this.#socket.on("error", () => {
      gone();
      this.#hangUpSoon();
    });
  }

  /** The frames of one upstream read go out in one write. */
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
    this.#hangUpSoon();
  }

  async #hangUpSoon(): Promise<void> {
    await this.backlog();
    setTimeout(() => this.#socket.terminate(), CLOSE_WAIT_MS).unref();
  }

  /** Whatever a client sends is answered, so one that does not read is not read either. */
  #holdWhileBehind(): void {
    const backlog = this.backlog();
    if (!backlog) return;
    this.#socket.pause();
    void backlog.then(() => this.#socket.resume());
  }
}
