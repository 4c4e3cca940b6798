import type { Pacer } from "../../../base/pacer.ts";
import type { ResponseEvent, StreamEvent } from "../../../protocol/events.ts";
import { numberEvents } from "../../../protocol/events.ts";
import type { StreamTimings } from "../../../turn/heartbeat.ts";
import type { MemoryAccount } from "../../../turn/memory.ts";
import { type EventBatch, EventPacker, lastSequence, pack } from "../../../turn/packed-events.ts";
import type { EventSink } from "../../../turn/ports.ts";
import type { FinishedTurn, TenantStore } from "../../../turn/store.ts";
import type { AppendSource, JournalWriter, PendingAppend } from "./journal-writer.ts";

/** When more than this waits for the database, the upstream is paused. */
const MAX_PENDING_BYTES = 1024 * 1024;

/** When the tenant has no memory to spare, the upstream is paused at this much already. */
const MIN_PENDING_BYTES = 16 * 1024;

interface JournalOptions {
  tenant: string;
  controller: AbortController;
  memory: MemoryAccount;
  timings: StreamTimings;
  writer: JournalWriter;
  pacer: Pacer;
}

/** Receives events that have just been stored, or nothing when the journal closes. */
type JournalListener = (stored?: EventBatch) => void;

/**
 * Collects a background run's events until they are stored, and only then passes them to its
 * listeners. So no client can see an event that a crash would lose.
 */
export class Journal implements EventSink, AppendSource {
  readonly timings: StreamTimings;
  readonly #options: JournalOptions;
  readonly #packer = new EventPacker();
  readonly #listeners = new Set<JournalListener>();
  #id = "";
  /** The events that have been given to the store, and that it has not yet confirmed. */
  #unconfirmed: EventBatch[] = [];
  #pendingBytes = 0;
  #nextSequence = 0;
  #storedLength = 0;
  /** From the first commit on, events are written only together with the run's end. */
  #state: "running" | "ending" | "closed" = "running";
  /** The events that were stored with the run's end. */
  #last: EventBatch | undefined;
  #failingSince: number | undefined;
  #full: { drained: Promise<void>; resume(): void } | undefined;

  constructor(options: JournalOptions) {
    this.timings = options.timings;
    this.#options = options;
    options.controller.signal.addEventListener("abort", () => this.#resumeUpstream());
  }

  open(id: string): void {
    this.#id = id;
  }

  /** How many events have been passed to listeners. Undefined once no more will be. */
  get storedLength(): number | undefined {
    return this.#state === "closed" ? undefined : this.#storedLength;
  }

  /** Returns the function that removes the listener. */
  listen(listener: JournalListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  send(event: StreamEvent): void {
    if (this.#state === "closed" || this.#last) return;
    if (this.#packer.isEmpty) this.#options.writer.schedule(this);

    const bytes = this.#packer.add(event);
    this.#nextSequence = event.sequence_number + 1;
    this.#pendingBytes += bytes;
    this.#options.memory.charge(bytes);
  }

  backlog(): Promise<void> | undefined {
    const { controller, memory, pacer } = this.#options;
    const bytes = this.#pendingBytes;
    const isFull = bytes > MAX_PENDING_BYTES || (bytes > MIN_PENDING_BYTES && memory.room === 0);
    if (!isFull || controller.signal.aborted) return pacer.wait();

    if (!this.#full) {
      let resume = () => {};
      const drained = new Promise<void>((resolve) => {
        resume = resolve;
      });
      this.#full = { drained, resume };
    }
    return this.#full.drained;
  }

  pendingAppend(): PendingAppend | undefined {
    if (this.#state !== "running") return undefined;
    const batch = this.#takePending();
    if (batch.events.length === 0) return undefined;

    return {
      ...batch,
      tenant: this.#options.tenant,
      id: this.#id,
      stored: () => this.#stored(batch),
      failed: (error) => this.#failed(error),
    };
  }

  /**
   * Stores the turn, and in the same transaction the events that announce its end. `store` is the
   * conversation's lease, if there is one.
   */
  async commit(turn: FinishedTurn, store: TenantStore, closing: ResponseEvent[]): Promise<void> {
    if (this.#state === "closed") return this.#abortSuperseded(turn);
    this.#state = "ending";

    // Take the pending events and number the closing ones in one step, because a later keepalive
    // would get the same number as the first closing event.
    const last = joined([this.#takePending(), pack(numberEvents(closing, this.#nextSequence))]);
    if (await store.finishRun(turn, last.events)) {
      this.#last = last;
      return;
    }
    this.close();
    this.#abortSuperseded(turn);
  }

  /**
   * Stops a run that has already been ended in the store, and discards its pending events. One that
   * is storing its end may have ended itself, and finds out from that commit.
   */
  abort(): void {
    if (this.#state === "ending") return;
    this.close();
    this.#options.controller.abort();
  }

  /** The last events go out only now, so that a client who sees them finds the conversation free. */
  close(): void {
    if (this.#state === "closed") return;
    this.#state = "closed";
    this.#packer.take();
    this.#unconfirmed = [];
    this.#release(this.#pendingBytes);
    for (const listener of this.#listeners) listener(this.#last);
  }

  /** Aborts a turn whose run was ended elsewhere first. Throws unless the turn was cancelled. */
  #abortSuperseded({ response }: FinishedTurn): void {
    const { controller } = this.#options;
    controller.abort();
    if (response.status !== "cancelled") controller.signal.throwIfAborted();
  }

  #takePending(): EventBatch {
    if (!this.#packer.isEmpty) this.#unconfirmed.push(this.#packer.take());
    return joined(this.#unconfirmed);
  }

  #stored(batch: EventBatch): void {
    const last = batch.events.at(-1);
    if (!last || this.#state === "closed") return;

    this.#failingSince = undefined;
    this.#storedLength = lastSequence(last) + 1;
    const confirmed = this.#unconfirmed.findIndex(({ events }) => events.at(-1) === last) + 1;
    this.#unconfirmed.splice(0, confirmed);
    this.#release(batch.bytes);
    for (const listener of this.#listeners) listener(batch);
  }

  /** The events are kept for the next try. The database gets as long as a stalled client. */
  #failed(error: unknown): void {
    this.#failingSince ??= performance.now();
    if (performance.now() - this.#failingSince > this.timings.stallMs)
      this.#options.controller.abort(error);
  }

  #release(bytes: number): void {
    this.#pendingBytes -= bytes;
    this.#options.memory.release(bytes);
    this.#resumeUpstream();
  }

  #resumeUpstream(): void {
    this.#full?.resume();
    this.#full = undefined;
  }
}

function joined(batches: EventBatch[]): EventBatch {
  return {
    events: batches.flatMap(({ events }) => events),
    bytes: batches.reduce((sum, { bytes }) => sum + bytes, 0),
  };
}
