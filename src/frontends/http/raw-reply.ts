import type { ServerResponse } from "node:http";
import type { FastifyReply } from "fastify";
import { Backlog, countedWrite } from "./backlog.ts";

/**
 * A streamed HTTP reply with backpressure. A client that has stopped reading is dropped, because it
 * would otherwise hold its worker and its conversation's lock for ever.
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

  /** Whether the headers have been sent. Until then, the request can be refused with a status. */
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

  write(given: string | Buffer): void {
    const { data, onSent } = countedWrite(this.#reply.request.memory, given);
    this.#raw.write(data, onSent);
  }

  backlog(): Promise<void> | undefined {
    return this.#backlog.pending();
  }

  end(last = ""): void {
    this.#reply.hijack();
    const { data, onSent } = countedWrite(this.#reply.request.memory, last);
    this.#raw.end(data, onSent);
    if (this.#raw.writableLength > 0) void this.#backlog.drain();
  }
}
