import type { FastifyReply } from "fastify";
import type { StreamEvent } from "../../protocol/events.ts";
import type { StreamTimings } from "../../turn/heartbeat.ts";
import type { NativeState } from "../../turn/history/entry.ts";
import type { EventSink } from "../../turn/ports.ts";
import type { TurnEncoder } from "../frontend.ts";
import { RawReply } from "./raw-reply.ts";

const CONTENT_TYPE = "text/event-stream; charset=utf-8";

/**
 * Caps a batch, because each `done` event repeats a whole text, and several together could exceed
 * the maximum length of a string.
 */
const MAX_BATCH_LENGTH = 1024 * 1024;

/**
 * Writes events as SSE. Nothing is sent before the first frame, so until then the request can
 * still be refused with a status. The events of one upstream read go out in one write.
 */
export class EventStream implements EventSink {
  readonly timings: StreamTimings;
  readonly #reply: RawReply;
  readonly #encoder: Pick<TurnEncoder, "encodeEvent">;
  #pending = "";
  /** When the encoder began to return no frames, if it has returned none since. */
  #silentSince: number | undefined;

  constructor(
    reply: FastifyReply,
    encoder: Pick<TurnEncoder, "encodeEvent">,
    timings: StreamTimings,
  ) {
    this.timings = timings;
    this.#reply = new RawReply(reply, timings.stallMs);
    this.#encoder = encoder;
  }

  get hasBegun(): boolean {
    return this.#reply.hasBegun;
  }

  /** Sends the 200 and the headers now, without waiting for the first event. */
  open(): void {
    this.#reply.begin(CONTENT_TYPE);
    this.#reply.write("");
  }

  send(event: StreamEvent, native?: NativeState): void {
    const frames = this.#encoder.encodeEvent(event, native) || this.#keepaliveIfDue(event);
    if (frames === "") return;
    this.#silentSince = undefined;
    if (!this.#reply.hasBegun) this.#reply.begin(CONTENT_TYPE);
    if (this.#pending === "") process.nextTick(this.#flush);

    this.#pending += frames;
    if (this.#pending.length > MAX_BATCH_LENGTH) this.#flush();
  }

  backlog(): Promise<void> | undefined {
    return this.#reply.backlog();
  }

  /** Writes what is pending, and settles once the client can take more. */
  async flushed(): Promise<void> {
    this.#flush();
    await this.backlog();
  }

  end(lastFrames: string): void {
    if (!this.#reply.hasBegun) this.#reply.begin(CONTENT_TYPE);
    this.#reply.end(this.#pending + lastFrames);
    this.#pending = "";
  }

  /** The run sends no keepalive while it has events, even if the client's API shows none of them. */
  #keepaliveIfDue({ sequence_number }: StreamEvent): string {
    const now = performance.now();
    this.#silentSince ??= now;
    if (now - this.#silentSince < this.timings.keepaliveMs) return "";
    return this.#encoder.encodeEvent({ type: "keepalive", sequence_number });
  }

  readonly #flush = (): void => {
    if (this.#pending !== "") this.#reply.write(this.#pending);
    this.#pending = "";
  };
}
