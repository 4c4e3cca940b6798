import type { Socket } from "node:net";
import type { WebSocket } from "ws";
import { type ApiError, toApiError } from "../../../protocol/errors.ts";
import type { StreamTimings } from "../../../turn/heartbeat.ts";
import type { MemoryAccount } from "../../../turn/memory.ts";
import { Backlog, countedWrite } from "../../http/backlog.ts";

/** How long a peer gets to answer our close frame, once that has been sent. */
const CLOSE_WAIT_MS = 500;

/** This much of a message is always read, so that a busy server refuses only large ones. */
const UNRESERVED_BYTES = 64 * 1024;

/** The header of a client's ping or pong. */
const CONTROL_HEADER_BYTES = 6;

/** The account of one message or response of a connection. */
export interface HeldMemory {
  memory: MemoryAccount;
  letGo(): void;
}

export function holdPartOf(connection: MemoryAccount): HeldMemory {
  const memory = connection.openPart();
  return { memory, letGo: memory.retain() };
}

interface JsonSocketListener {
  /** Nothing more is read until the promise has settled. It must not reject. */
  message(bytes: Buffer): Promise<void>;
  /** Called when there is no memory for the rest of a message. The socket has to be closed. */
  overloaded(error: ApiError): void;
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
  readonly #memory: MemoryAccount;
  #pauses = 0;

  constructor(
    socket: WebSocket,
    connection: Socket,
    { keepaliveMs, stallMs }: StreamTimings,
    memory: MemoryAccount,
  ) {
    this.#memory = memory;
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
      // Stop reading from a client that is behind, since each message adds a reply to its backlog.
      const backlog = this.backlog();
      if (backlog) void this.#pauseUntil(backlog);
    });
    socket.once("close", () => {
      clearPongTimeout();
      clearInterval(pings);
    });
  }

  listen({ message, overloaded, oversized, closed }: JsonSocketListener): void {
    this.#reserveWhileReading(overloaded);
    this.#socket.on("message", (data) => {
      if (Buffer.isBuffer(data)) void this.#pauseUntil(message(data));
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
    const { data, onSent } = countedWrite(this.#memory, JSON.stringify(frame));
    this.#socket.send(data, { binary: false }, onSent);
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

  /** Counts a message from its first byte, since `ws` holds those until the message is whole. */
  #reserveWhileReading(overloaded: JsonSocketListener["overloaded"]): void {
    const memory = this.#memory;
    let unfinished = 0;
    let counted = 0;

    const onData = ({ length }: Buffer) => {
      unfinished += length;
      if (unfinished <= UNRESERVED_BYTES) return;
      counted += length;
      memory.charge(length);
      if (memory.room >= UNRESERVED_BYTES) return;

      const waiting = memory.reserve(UNRESERVED_BYTES).then(
        () => memory.release(UNRESERVED_BYTES),
        // The socket stays paused until it has closed.
        (error) => new Promise<void>(() => overloaded(toApiError(error))),
      );
      void this.#pauseUntil(waiting);
    };
    const onControl = ({ length }: Buffer) => {
      unfinished = Math.max(0, unfinished - length - CONTROL_HEADER_BYTES);
    };

    this.#connection.prependListener("data", onData);
    this.#socket.on("ping", onControl).on("pong", onControl);
    this.#socket.on("message", () => {
      memory.release(counted);
      unfinished = 0;
      counted = 0;
    });
  }

  async #pauseUntil(settled: Promise<void>): Promise<void> {
    if (this.#pauses++ === 0) this.#socket.pause();
    await settled;
    if (--this.#pauses === 0) this.#socket.resume();
  }
}
