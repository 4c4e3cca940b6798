import { setTimeout as pause, setImmediate } from "node:timers/promises";
import { TimeSlicer } from "../../../base/time-slicer.ts";
import type { JournalAppend, SharedRunStore } from "../../../turn/run-store.ts";

/** The least time from one round of writes to the next. */
const ROUND_MS = 100;

/** A round takes at least this long for each journal, which bounds the rows written in a second. */
const MS_PER_JOURNAL = 0.5;

/** A transaction ends with the journal that takes it to either limit. */
const MAX_JOURNALS = 200;
const MAX_BYTES = 1024 * 1024;

/** The events that one journal has handed to the writer. */
export interface PendingAppend extends JournalAppend {
  bytes: number;
  stored(): void;
  failed(error: unknown): void;
}

export interface AppendSource {
  /** Returns every event that is not yet known to be stored, or undefined if there is none. */
  pendingAppend(): PendingAppend | undefined;
}

/** Writes the journals of all of a process's runs, many in each transaction, one at a time. */
export class JournalWriter {
  readonly #store: SharedRunStore;
  #due = new Set<AppendSource>();
  #isWriting = false;

  constructor(store: SharedRunStore) {
    this.#store = store;
  }

  /** Has a journal written in the next round, and again in later ones until that succeeds. */
  schedule(journal: AppendSource): void {
    this.#due.add(journal);
    if (!this.#isWriting) void this.#writeRounds();
  }

  async #writeRounds(): Promise<void> {
    this.#isWriting = true;
    await setImmediate();

    while (this.#due.size > 0) {
      const journals = this.#due;
      this.#due = new Set();
      const end = performance.now() + Math.max(ROUND_MS, journals.size * MS_PER_JOURNAL);
      for (const batch of pendingBatches(journals)) await this.#write(batch);
      await pause(Math.max(0, end - performance.now()), undefined, { ref: false });
    }
    this.#isWriting = false;
  }

  async #write(batch: Map<AppendSource, PendingAppend>): Promise<void> {
    const appends = [...batch.values()];
    let stored = new Set<string>();
    try {
      stored = new Set(await this.#store.appendToJournals(appends));
    } catch (error) {
      for (const append of appends) append.failed(error);
    }

    const slicer = new TimeSlicer();
    for (const [journal, append] of batch) {
      if (stored.has(append.id)) append.stored();
      else this.#due.add(journal);
      // The await lets the journal's followers send its events before the time is checked again.
      await (slicer.isExhausted && slicer.yield());
    }
  }
}

/** A journal is asked for its events only when its batch is next, so that it gives the latest. */
function* pendingBatches(journals: Iterable<AppendSource>) {
  let batch = new Map<AppendSource, PendingAppend>();
  let bytes = 0;

  for (const journal of journals) {
    const append = journal.pendingAppend();
    if (!append) continue;
    batch.set(journal, append);
    bytes += append.bytes;
    if (batch.size < MAX_JOURNALS && bytes < MAX_BYTES) continue;

    yield batch;
    batch = new Map();
    bytes = 0;
  }
  if (batch.size > 0) yield batch;
}
