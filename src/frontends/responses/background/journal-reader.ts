import { setTimeout as pause } from "node:timers/promises";
import { type MemoryAccount, sizeOfValue } from "../../../turn/memory.ts";
import { type EventBatch, lastSequence } from "../../../turn/packed-events.ts";
import type { JournalPage, Room, RunStore, Sized } from "../../../turn/run-store.ts";
import type { Journal } from "./journal.ts";

const POLL_MS = 100;

/** A reader that falls further behind its run than this goes back to the database. */
const MAX_QUEUED_BYTES = 1024 * 1024;

const TERMINAL = /^response\.(completed|incomplete|failed)$/;

interface ReaderOptions {
  id: string;
  store: RunStore;
  memory: MemoryAccount;
  signal: AbortSignal;
  /** The run's journal, if it is running in this process. */
  local: Journal | undefined;
}

/**
 * Reads one journal in order. While it keeps up with a run of this process, it is handed the events
 * as they are stored, and reads nothing back. A page counts as memory until the next is asked for.
 */
export class JournalReader {
  readonly #options: ReaderOptions;
  readonly #stopListening: (() => void) | undefined;
  /** The sequence number of the last event that has been read. */
  #position: number;
  #queue: EventBatch[] = [];
  #queuedBytes = 0;
  #pageBytes = 0;
  #isPolling = false;
  #wake = () => {};

  constructor(options: ReaderOptions, after: number) {
    this.#options = options;
    this.#position = after;
    this.#stopListening = options.local?.listen((batch) => this.#receive(batch));
    options.signal.addEventListener("abort", () => this.#wake());
  }

  /** Returns the next events, after waiting for them if the run is in this process. */
  async next(): Promise<JournalPage> {
    const { local, signal } = this.#options;
    this.#releasePage();

    for (;;) {
      signal.throwIfAborted();
      const batch = this.#queue[0];
      const first = batch?.events[0]?.event.sequence_number;
      if (batch && first !== undefined && first <= this.#position + 1) {
        this.#queue.shift();
        this.#queuedBytes -= batch.bytes;
        return this.#advance({ events: batch.events, next: "later" }, batch.bytes);
      }

      const length = local?.storedLength;
      if (length === undefined || length > this.#position + 1) break;
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
    if (this.#isPolling) await pause(POLL_MS);
    return this.readStored();
  }

  /** Returns what the database has now, which may be nothing. */
  async readStored(): Promise<JournalPage> {
    const { id, store, memory, local } = this.#options;
    this.#releasePage();
    const { value, bytes } = await loadCounted(memory, (room) =>
      store.readJournal(id, this.#position, room),
    );
    this.#isPolling = value.next === "later" && local?.storedLength === undefined;
    return this.#advance(value, bytes);
  }

  close(): void {
    this.#stopListening?.();
  }

  #advance({ events: all, next }: JournalPage, bytes: number): JournalPage {
    const events = all.filter((packed) => lastSequence(packed) > this.#position);
    const last = all.at(-1);
    this.#pageBytes = bytes;
    if (last) this.#position = Math.max(this.#position, lastSequence(last));
    return { events, next: last && TERMINAL.test(last.event.type) ? "end" : next };
  }

  #receive(batch: EventBatch | undefined): void {
    const fits = batch && this.#queuedBytes < MAX_QUEUED_BYTES;
    if (fits && this.#options.memory.tryReserve(batch.bytes)) {
      this.#queue.push(batch);
      this.#queuedBytes += batch.bytes;
    }
    this.#wake();
  }

  #releasePage(): void {
    this.#options.memory.release(this.#pageBytes);
    this.#pageBytes = 0;
  }
}

/** Loads something from the store and counts it. If it does not fit, this first waits for room. */
export async function loadCounted<Value>(
  memory: MemoryAccount,
  load: (room: Room) => Promise<Sized<Value>>,
): Promise<Required<Sized<Value>>> {
  let { value, bytes } = await load(memory);
  while (value === undefined) {
    const room = bytes;
    await memory.reserve(room);
    ({ value, bytes } = await load({ room }).finally(() => memory.release(room)));
  }
  const size = sizeOfValue(value);
  memory.charge(size);
  return { value, bytes: size };
}
