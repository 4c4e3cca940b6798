import type { Logger } from "pino";
import { ApiError } from "../../../protocol/errors.ts";
import type { OpenRun } from "../../../turn/run-store.ts";
import type { Store } from "../../../turn/store.ts";

const MISSED_HEARTBEATS = 5;

const LOST_RUN_MESSAGE =
  "The server that was running this response stopped, or lost its database, before the " +
  "response had ended. Send the request again.";

/**
 * Fails the background runs whose heartbeat has expired. It counts its own sweeps, so no clocks
 * need to agree. It restarts the count after a database outage, when no run could renew.
 */
export class Reaper {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #onReaped: () => void;
  #seen = new Map<string, OpenRun & { missed: number }>();

  constructor(store: Store, log: Logger, onReaped: () => void) {
    this.#store = store;
    this.#log = log;
    this.#onReaped = onReaped;
  }

  /** Looks for expired runs. Call it once in each heartbeat interval. */
  async sweep(isLocal: (id: string) => boolean): Promise<void> {
    const before = this.#seen;
    this.#seen = new Map();

    for (const run of await this.#store.listRuns()) {
      if (isLocal(run.id)) continue;
      const last = before.get(run.id);
      this.#seen.set(run.id, { ...run, missed: last?.beats === run.beats ? last.missed + 1 : 0 });
    }
    for (const run of this.#seen.values()) {
      if (run.missed >= MISSED_HEARTBEATS) await this.#fail(run);
    }
  }

  /** Fails one run. It never throws, so that one run cannot keep the others from being reaped. */
  async #fail(run: OpenRun): Promise<void> {
    const fields = { response_id: run.id, tenant: run.tenant };
    try {
      const store = this.#store.forTenant(run.tenant);
      if (!(await store.failRun(run, new ApiError("stopping", LOST_RUN_MESSAGE)))) return;
      this.#log.error(fields, LOST_RUN_MESSAGE);
      this.#onReaped();
    } catch (err) {
      this.#log.warn({ ...fields, err }, "A dead background run is left for later");
    }
  }
}
