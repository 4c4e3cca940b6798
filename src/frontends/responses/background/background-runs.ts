import { setTimeout as pause } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../../../protocol/errors.ts";
import type { Observe } from "../../../turn/observer.ts";
import type { Store } from "../../../turn/store.ts";
import type { FrontendDependencies } from "../../frontend.ts";
import type { Journal } from "./journal.ts";
import { Reaper } from "./reaper.ts";

const HEARTBEAT_MS = 2000;

/**
 * How often to look for runs that another replica has ended. It is shorter than a request's wait
 * for a conversation's lock, so that a new turn can follow a cancel at once.
 */
const CANCEL_POLL_MS = 150;

interface LocalRun {
  tenant: string;
  journal: Journal;
}

/**
 * Tracks this process's background runs, renews their heartbeats, and reaps other processes' dead
 * runs.
 */
export class BackgroundRuns {
  readonly #observe: Observe;
  readonly #store: Store;
  readonly #log: Logger;
  readonly #heartbeatMs: number;
  readonly #local = new Map<string, LocalRun>();
  readonly #stopping = new AbortController();
  #loops: Promise<void>[] = [];

  constructor(
    { store, log, observe }: Pick<FrontendDependencies, "store" | "log" | "observe">,
    heartbeatMs = HEARTBEAT_MS,
  ) {
    this.#observe = observe;
    this.#store = store;
    this.#log = log;
    this.#heartbeatMs = heartbeatMs;
  }

  start(): void {
    const reaper = new Reaper(this.#store, this.#log, () => this.#observe({ type: "run_reaped" }));
    this.#loops = [
      this.#every(this.#heartbeatMs, () => this.#renewHeartbeats()),
      this.#every(this.#heartbeatMs, () => reaper.sweep((id) => this.#local.has(id))),
      this.#every(CANCEL_POLL_MS, () => this.#abortEnded()),
    ];
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#loops);
  }

  add(id: string, run: LocalRun): void {
    this.#local.set(id, run);
  }

  remove(id: string): void {
    this.#local.delete(id);
  }

  /** Aborts a run that has already been ended in the store, if this process is running it. */
  abort(id: string): void {
    this.#local.get(id)?.journal.abort();
  }

  /**
   * Settles at the next write to a run's journal. Returns undefined if the run is not running in
   * this process, so that the caller has to poll.
   */
  nextWrite(id: string): Promise<void> | undefined {
    return this.#local.get(id)?.journal.nextWrite();
  }

  async #renewHeartbeats(): Promise<void> {
    const byTenant = new Map<string, string[]>();
    for (const [id, { tenant }] of this.#local) {
      const ids = byTenant.get(tenant) ?? [];
      ids.push(id);
      byTenant.set(tenant, ids);
    }
    for (const [tenant, ids] of byTenant) await this.#store.forTenant(tenant).renewRuns(ids);
  }

  /**
   * Aborts the runs that another replica has cancelled or deleted. A run notices that by itself
   * only when it next writes, which it does not do while its model is silent.
   */
  async #abortEnded(): Promise<void> {
    const ids = [...this.#local.keys()];
    if (ids.length === 0) return;

    const open = new Set((await this.#store.listRuns(ids)).map(({ id }) => id));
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
