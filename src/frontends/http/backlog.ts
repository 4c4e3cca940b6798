import type { Writable } from "node:stream";
import type { MemoryAccount } from "../../turn/memory.ts";

/** Backpressure leaves few writes waiting, and the share that each request has covers small ones. */
const UNCOUNTED_BYTES = 16 * 1024;

/**
 * Returns the data and the callback for a write. Long data waits for its client outside the heap, and
 * counts against the memory budget until it has been sent.
 */
export function countedWrite(memory: MemoryAccount, given: string | Buffer) {
  if (given.length <= UNCOUNTED_BYTES) return { data: given, onSent: undefined };
  const data = typeof given === "string" ? Buffer.from(given) : given;
  const { length } = data;
  memory.charge(length);
  return { data, onSent: () => memory.release(length) };
}

/** Applies backpressure for a slow client, and drops one that stays behind for `stallMs`. */
export class Backlog {
  readonly #stream: Writable;
  readonly #stallMs: number;
  readonly #drop: () => void;
  #pending: Promise<void> | undefined;

  constructor(stream: Writable, stallMs: number, drop: () => void) {
    this.#stream = stream;
    this.#stallMs = stallMs;
    this.#drop = drop;
  }

  /** While the client is behind, returns a promise that settles once it has caught up. */
  pending(): Promise<void> | undefined {
    if (this.#stream.writableNeedDrain) this.#pending ??= this.drain();
    return this.#pending;
  }

  /** Waits until the stream drains or closes, and drops the client if that takes too long. */
  drain(): Promise<void> {
    const stream = this.#stream;
    const stall = setTimeout(this.#drop, this.#stallMs).unref();

    return new Promise((resolve) => {
      const caughtUp = () => {
        clearTimeout(stall);
        stream.off("drain", caughtUp).off("close", caughtUp);
        this.#pending = undefined;
        resolve();
      };
      stream.on("drain", caughtUp).on("close", caughtUp);
    });
  }
}
