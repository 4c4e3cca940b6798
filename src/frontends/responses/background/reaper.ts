import type { Logger } from "pino";
import { ApiError } from "../../../protocol/errors.ts";
import type { OpenRun, Store } from "../../../turn/store.ts";

const MISSED_BEATS = 5;

const LOST =
  "The server that was running this response stopped, or lost its database, before the " +
  "response had ended. Send the request again.";

/**
 * Fails the runs whose hearts have stopped. It counts its own rounds, so no clocks need agree, and
 * it starts counting anew after an outage, during which no heart could beat.
 */
export class Reaper {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #reaped: () => void;
  #seen = new Map<string, OpenRun & { missed: number }>();

  constructor(store: Store, log: Logger, reaped: () => void) {
    this.#store = store;
    this.#log = log;
    this.#reaped = reaped;
  }

  /** To be called once for each beat. */
  async sweep(isOwn: (id: string) => boolean): Promise<void> {
    const before = this.#seen;
    this.#seen = new Map();

    for (const run of await this.#store.listRuns()) {
      if (isOwn(run.id)) continue;
      const last = before.get(run.id);
      this.#seen.set(run.id, { ...run, missed: last?.beats === run.beats ? last.missed + 1 : 0 });
    }
    for (const run of this.#seen.values()) {
      if (run.missed >= MISSED_BEATS) await this.#fail(run);
    }
  }

  /** It never throws, so that one run cannot stand in the way of the others. */
  async #fail(run: OpenRun): Promise<void> {
    const fields = { response_id: run.id, tenant: run.tenant };
    try {
      const store = this.#store.forTenant(run.tenant);
      if (!(await store.failRun(run, new ApiError("stopping", LOST)))) return;
      this.#log.error(fields, LOST);
      this.#reaped();
    } catch (err) {
      this.#log.warn({ ...fields, err }, "A dead background run is left for later");
    }
  }
}
