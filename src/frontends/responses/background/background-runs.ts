import { setTimeout as pause } from "node:timers/promises";
import type { Logger } from "pino";
import { Pacer } from "../../../base/pacer.ts";
import { messageOf } from "../../../protocol/errors.ts";
import type { Observe } from "../../../turn/observer.ts";
import type { Store } from "../../../turn/store.ts";
import type { FrontendDependencies } from "../../frontend.ts";
import type { Journal } from "./journal.ts";
import { JournalWriter } from "./journal-writer.ts";
import { Reaper } from "./reaper.ts";

const HEARTBEAT_MS = 2000;

/**
 * How often to look for runs that another replica has ended. It is shorter than a request's wait
 * for a conversation's lock, so that a new turn can follow a cancel at once.
 */
const CANCEL_POLL_MS = 150;

/** How long a stop waits for a query of these loops, which a frozen database never answers. */
const STOP_WAIT_MS = 500;

/**
 * Tracks this process's background runs, renews their heartbeats, and reaps other processes' dead
 * runs.
 */
export class BackgroundRuns {
  readonly writer: JournalWriter;
  readonly pacer = new Pacer();
  readonly #observe: Observe;
  readonly #store: Store;
  readonly #log: Logger;
  readonly #heartbeatMs: number;
  readonly #local = new Map<string, Journal>();
  readonly #stopping = new AbortController();
  #loops: Promise<void>[] = [];

  constructor(
    { store, log, observe }: Pick<FrontendDependencies, "store" | "log" | "observe">,
    heartbeatMs = HEARTBEAT_MS,
  ) {
    this.writer = new JournalWriter(store);
    this.#observe = observe;
    this.#store = store;
    this.#log = log;
    this.#heartbeatMs = heartbeatMs;
  }

  start(): void {
    const reaper = new Reaper(this.#store, this.#log, this.#heartbeatMs, () =>
      this.#observe({ type: "run_reaped" }),
    );
    this.#loops = [
      this.#every(this.#heartbeatMs, () => this.#renewHeartbeats()),
      this.#every(this.#heartbeatMs, () => reaper.sweep((id) => this.#local.has(id))),
      this.#every(CANCEL_POLL_MS, () => this.#abortEnded()),
    ];
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.race([Promise.all(this.#loops), pause(STOP_WAIT_MS, undefined, { ref: false })]);
  }

  add(id: string, journal: Journal): void {
    this.#local.set(id, journal);
  }

  remove(id: string): void {
    this.#local.delete(id);
  }

  /** Aborts a run that has already been ended in the store, if this process is running it. */
  abort(id: string): void {
    this.#local.get(id)?.abort();
  }

  /** Returns undefined unless the run is running in this process. */
  journalOf(id: string): Journal | undefined {
    return this.#local.get(id);
  }

  async #renewHeartbeats(): Promise<void> {
    if (this.#local.size > 0) await this.#store.renewRuns([...this.#local.keys()]);
  }

  /** Aborts the runs that another replica has cancelled, deleted or reaped. */
  async #abortEnded(): Promise<void> {
    const ids = [...this.#local.keys()];
    if (ids.length === 0) return;

    const open = new Set(await this.#store.findOpenRuns(ids));
    for (const id of ids) if (!open.has(id)) this.abort(id);
  }

  async #every(ms: number, task: () => Promise<void>): Promise<void> {
    const { signal } = this.#stopping;
    while (await pause(ms, true, { signal }).catch(() => false)) {
      await task().catch((error) => {
        this.#log.debug({ error: messageOf(error) }, "Background runs could not be tended");
      });
    }
  }
}
