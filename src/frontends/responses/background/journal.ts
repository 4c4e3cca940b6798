import { setTimeout as pause } from "node:timers/promises";
import pLimit from "p-limit";
import type { ResponseEvent, StreamEvent } from "../../../protocol/events.ts";
import { numberEvents } from "../../../protocol/events.ts";
import type { StreamTimings } from "../../../turn/heartbeat.ts";
import type { EventSink } from "../../../turn/ports.ts";
import { type WrittenEvent, written } from "../../../turn/run-store.ts";
import type { FinishedTurn, TenantStore } from "../../../turn/store.ts";

const BATCH_MS = 100;

/** When more than this many characters wait for the database, the upstream is paused. */
const MAX_PENDING_LENGTH = 1024 * 1024;

/**
 * Writes a background run's events to the store, in batches. Clients read them only from the store,
 * so no client can see an event that a crash would lose.
 */
export class Journal implements EventSink {
  readonly timings: StreamTimings;
  readonly #store: TenantStore;
  readonly #controller: AbortController;
  /** Runs the writes to the store one at a time, in order. */
  readonly #inOrder = pLimit(1);
  #id = "";
  #pending: WrittenEvent[] = [];
  #pendingLength = 0;
  #nextSequence = 0;
  #isFlushing = false;
  /** Set at the first commit. From then on, events are written only together with the run's end. */
  #isEnding = false;
  #isClosed = false;
  #failingSince: number | undefined;
  #nextWrite: Promise<void> | undefined;
  #resolveNextWrite = () => {};

  constructor(store: TenantStore, controller: AbortController, timings: StreamTimings) {
    this.timings = timings;
    this.#store = store;
    this.#controller = controller;
    controller.signal.addEventListener("abort", () => this.#notifyWaiters());
  }

  async open(turn: Omit<FinishedTurn, "output">): Promise<void> {
    this.#id = turn.response.id;
    await this.#inOrder(() => this.#store.openRun(turn));
  }

  send(event: StreamEvent): void {
    if (this.#isClosed) return;
    const entry = written(event);
    this.#nextSequence = event.sequence_number + 1;
    this.#pending.push(entry);
    this.#pendingLength += entry.json.length;
    if (!this.#isFlushing) void this.#flushAll();
  }

  backlog(): Promise<void> | undefined {
    const isFull = this.#pendingLength > MAX_PENDING_LENGTH && !this.#controller.signal.aborted;
    return isFull ? this.nextWrite() : undefined;
  }

  /** Settles at the next write, abort or close. Returns undefined once the journal is closed. */
  nextWrite(): Promise<void> | undefined {
    if (this.#isClosed) return undefined;
    this.#nextWrite ??= new Promise((resolve) => {
      this.#resolveNextWrite = resolve;
    });
    return this.#nextWrite;
  }

  /**
   * Stores the turn, and in the same transaction the events that announce its end. `store` is the
   * conversation's lease, if there is one.
   */
  async commit(turn: FinishedTurn, store: TenantStore, closing: ResponseEvent[]): Promise<void> {
    if (this.#isClosed) return this.#abortSuperseded(turn);
    this.#isEnding = true;

    // Take the pending events and number the closing ones in one step, because a later keepalive
    // would get the same number as the first closing event.
    const events = [...this.#pending, ...numberEvents(closing, this.#nextSequence).map(written)];
    await this.#inOrder(async () => {
      const isOurs = await store.finishRun(turn, events);
      this.close();
      if (!isOurs) this.#abortSuperseded(turn);
    });
  }

  /** Stops a run that has already been ended in the store, and discards its pending events. */
  abort(): void {
    this.close();
    this.#controller.abort();
  }

  close(): void {
    this.#isClosed = true;
    this.#pending = [];
    this.#pendingLength = 0;
    this.#notifyWaiters();
  }

  /** Aborts a turn whose run was ended elsewhere first. Throws unless the turn was cancelled. */
  #abortSuperseded({ response }: FinishedTurn): void {
    this.#controller.abort();
    if (response.status !== "cancelled") this.#controller.signal.throwIfAborted();
  }

  async #flushAll(): Promise<void> {
    this.#isFlushing = true;
    while (this.#pending.length > 0 && !this.#isEnding) {
      await this.#inOrder(() => this.#flush());
      await pause(BATCH_MS);
    }
    this.#isFlushing = false;
  }

  async #flush(): Promise<void> {
    const batch = [...this.#pending];
    if (batch.length === 0 || this.#isEnding) return;

    try {
      if (!(await this.#store.journalEvents(this.#id, batch))) return this.abort();
    } catch (error) {
      // Keep the events for the next try. The database gets as long to recover as a stalled client.
      this.#failingSince ??= performance.now();
      if (performance.now() - this.#failingSince > this.timings.stallMs)
        this.#controller.abort(error);
      return;
    }

    this.#failingSince = undefined;
    for (const { json } of this.#pending.splice(0, batch.length))
      this.#pendingLength -= json.length;
    this.#notifyWaiters();
  }

  #notifyWaiters(): void {
    this.#nextWrite = undefined;
    this.#resolveNextWrite();
  }
}
