import type { ServerResponse } from "node:http";
import type { FastifyReply } from "fastify";
import { Backlog } from "./backlog.ts";

/**
 * A reply that is written as it comes. Its upstream waits while the client is behind, and a client
 * that has stopped reading is dropped, or it would hold its worker and its conversation for ever.
 */
export class RawReply {
  readonly #reply: FastifyReply;
  readonly #raw: ServerResponse;
  readonly #backlog: Backlog;

  constructor(reply: FastifyReply, stallMs: number) {
    this.#reply = reply;
    this.#raw = reply.raw;
    this.#backlog = new Backlog(reply.raw, stallMs, () => reply.raw.destroy());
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

  backlog(): Promise<void> | undefined {
    return this.#backlog.pending();
  }

  end(last = ""): void {
    this.#reply.hijack();
    this.#raw.end(last);
    if (this.#raw.writableLength > 0) void this.#backlog.drain();
  }
}
