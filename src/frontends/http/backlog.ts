import type { Writable } from "node:stream";

/** What a client has yet to read. One that stays behind for `stallMs` is dropped. */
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

  /** While the client is behind, a promise that settles once it has caught up. */
  pending(): Promise<void> | undefined {
    if (this.#stream.writableNeedDrain) this.#pending ??= this.drain();
    return this.#pending;
  }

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
