import { setTimeout as pause } from "node:timers/promises";
import type { Logger } from "pino";
import { messageOf } from "../../../protocol/errors.ts";
import type { Observe } from "../../../turn/observer.ts";
import type { Store } from "../../../turn/store.ts";
import type { FrontendDependencies } from "../../frontend.ts";
import type { Journal } from "./journal.ts";
import { Reaper } from "./reaper.ts";

const BEAT_MS = 2000;

/** Less than a request waits for a conversation, so that one can follow a cancel at once. */
const WATCH_MS = 150;

interface OwnRun {
  tenant: string;
  journal: Journal;
}

/** The background runs of this process, and its share in watching over everyone's. */
export class BackgroundRuns {
  readonly #observe: Observe;
  readonly #store: Store;
  readonly #log: Logger;
  readonly #beatMs: number;
  readonly #own = new Map<string, OwnRun>();
  readonly #stopping = new AbortController();
  #chores: Promise<void>[] = [];

  constructor(
    { store, log, observe }: Pick<FrontendDependencies, "store" | "log" | "observe">,
    beatMs = BEAT_MS,
  ) {
    this.#observe = observe;
    this.#store = store;
    this.#log = log;
    this.#beatMs = beatMs;
  }

  start(): void {
    const reaper = new Reaper(this.#store, this.#log, () => this.#observe({ type: "run_reaped" }));
    this.#chores = [
      this.#every(this.#beatMs, () => this.#beat()),
      this.#every(this.#beatMs, () => reaper.sweep((id) => this.#own.has(id))),
      this.#every(WATCH_MS, () => this.#abortEnded()),
    ];
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#chores);
  }

  add(id: string, run: OwnRun): void {
    this.#own.set(id, run);
  }

  remove(id: string): void {
    this.#own.delete(id);
  }

  /** Stops the work on a run that has been ended in the store, if that work is done here. */
  abort(id: string): void {
    this.#own.get(id)?.journal.abort();
  }

  /** Settles when a run's journal has grown. Undefined for a run that only polling can follow. */
  news(id: string): Promise<void> | undefined {
    return this.#own.get(id)?.journal.news();
  }

  async #beat(): Promise<void> {
    const byTenant = new Map<string, string[]>();
    for (const [id, { tenant }] of this.#own) {
      const ids = byTenant.get(tenant) ?? [];
      ids.push(id);
      byTenant.set(tenant, ids);
    }
    for (const [tenant, ids] of byTenant) await this.#store.forTenant(tenant).renewRuns(ids);
  }

  /** Finds the runs that another replica has cancelled or deleted while their models were silent. */
  async #abortEnded(): Promise<void> {
    const ids = [...this.#own.keys()];
    if (ids.length === 0) return;

    const open = new Set((await this.#store.listRuns(ids)).map(({ id }) => id));
    for (const id of ids) if (!open.has(id)) this.abort(id);
  }

  async #every(ms: number, chore: () => Promise<void>): Promise<void> {
    const { signal } = this.#stopping;
    while (await pause(ms, true, { signal }).catch(() => false)) {
      await chore().catch((error) => {
        this.#log.debug({ error: messageOf(error) }, "Background runs could not be tended");
      });
    }
  }
}
