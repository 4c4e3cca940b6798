import type { Logger } from "pino";
import { ApiError } from "../../../protocol/errors.ts";
import type { OpenRun } from "../../../turn/run-store.ts";
import type { Store } from "../../../turn/store.ts";

/**
 * How many heartbeats a run may miss. A process that has died loses its connections, so one that is
 * still connected is more likely stalled or overloaded, and gets longer.
 */
const MISSED_HEARTBEATS = { disconnected: 5, connected: 30 };

/** A sweep that ends this much later than it should shows a stall of this process or the database. */
const STALL_MS = 2000;

const LOST_RUN_MESSAGE =
  "The server that was running this response stopped, or lost its database, before the " +
  "response had ended. Send the request again.";

/**
 * Fails the background runs whose heartbeat has expired. It counts its own sweeps, so no clocks
 * need to agree. It restarts the count after an outage or a stall, which may have kept the runs
 * from renewing too.
 */
export class Reaper {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #intervalMs: number;
  readonly #onReaped: () => void;
  #seen = new Map<string, OpenRun & { missed: number }>();
  #sweptAt = 0;

  constructor(store: Store, log: Logger, intervalMs: number, onReaped: () => void) {
    this.#store = store;
    this.#log = log;
    this.#intervalMs = intervalMs;
    this.#onReaped = onReaped;
  }

  /** Looks for expired runs. Call it once in each heartbeat interval. */
  async sweep(isLocal: (id: string) => boolean): Promise<void> {
    const before = this.#seen;
    this.#seen = new Map();

    const runs = await this.#store.listRuns();
    const now = performance.now();
    if (now - this.#sweptAt > this.#intervalMs + STALL_MS) before.clear();
    this.#sweptAt = now;

    for (const run of runs) {
      if (isLocal(run.id)) continue;
      const last = before.get(run.id);
      this.#seen.set(run.id, { ...run, missed: last?.beats === run.beats ? last.missed + 1 : 0 });
    }
    for (const run of this.#seen.values()) {
      const allowed = MISSED_HEARTBEATS[run.isConnected ? "connected" : "disconnected"];
      if (run.missed >= allowed) await this.#fail(run);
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
