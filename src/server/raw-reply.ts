import type { ServerResponse } from "node:http";
import type { FastifyReply } from "fastify";

/**
 * A reply that is written as it comes. Its upstream waits while the client is behind, and a client
 * that has stopped reading is dropped, or it would hold its worker and its conversation for ever.
 */
export class RawReply {
  readonly #reply: FastifyReply;
  readonly #raw: ServerResponse;
  readonly #stallMs: number;
  #backlog: Promise<void> | undefined;

  constructor(reply: FastifyReply, stallMs: number) {
    this.#reply = reply;
    this.#raw = reply.raw;
    this.#stallMs = stallMs;
  }

  /** Until then, the request can still be refused with a status. */
  get hasBegun(): boolean {
    return this.#raw.headersSent;
  }

  begin(contentType: string): void {
    this.#reply.hijack();
    for (const [name, value] of Object.entries(this.#reply.getHeaders())) {
      if (value !== undefined) this.#raw.setHeader(name, value);
    }
    this.#raw.writeHead(200, {
      "content-type": contentType,
      "cache-control": "no-cache",
      // nginx would otherwise hold events back until its buffer is full.
      "x-accel-buffering": "no",
    });
  }

  write(data: string | Buffer): void {
    this.#raw.write(data);
  }

  /** While the client is behind, a promise that settles once it has caught up. */
  backlog(): Promise<void> | undefined {
    if (this.#raw.writableNeedDrain) this.#backlog ??= this.#drain();
    return this.#backlog;
  }

  end(last = ""): void {
    this.#reply.hijack();
    this.#raw.end(last);
    if (this.#raw.writableLength > 0) void this.#drain();
  }

  #drain(): Promise<void> {
    const raw = this.#raw;
    const stall = setTimeout(() => raw.destroy(), this.#stallMs).unref();

    return new Promise((resolve) => {
      const caughtUp = () => {
        clearTimeout(stall);
        raw.off("drain", caughtUp).off("close", caughtUp);
        this.#backlog = undefined;
        resolve();
      };
      raw.on("drain", caughtUp).on("close", caughtUp);
    });
  }
}
