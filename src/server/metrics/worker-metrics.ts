import type { Logger } from "pino";
import { Counter, Gauge, type Registry } from "prom-client";
import type { WorkerFault } from "../../backends/failures/worker-fault.ts";
import type { DispatchWatcher } from "../../routing/dispatch.ts";
import type { Pool, PoolWatcher } from "../../routing/pool.ts";
import { WORKER_STATES, type Worker } from "../../routing/worker.ts";

/** What the operator is told about the workers. */
export class WorkerMetrics implements PoolWatcher, DispatchWatcher {
  /** Those in use now. */
  pools: Pool[] = [];
  readonly #log: Logger;
  readonly #failures;

  constructor(registry: Registry, log: Logger) {
    const registers = [registry];
    this.#log = log;
    this.#failures = new Counter({
      name: "callsign_worker_failures_total",
      help: "Attempts that a worker failed, whether or not another then succeeded",
      labelNames: ["upstream", "worker", "trouble"],
      registers,
    });

    const state: Gauge = new Gauge({
      name: "callsign_worker_state",
      help: "1 for the state that a worker is in",
      labelNames: ["upstream", "worker", "state"],
      registers,
      collect: () =>
        this.#collect(state, (labels, worker) => {
          for (const each of WORKER_STATES) {
            state.set({ ...labels, state: each }, Number(each === worker.state));
          }
        }),
    });
    const load: Gauge = new Gauge({
      name: "callsign_worker_load",
      help: "The requests that this replica has running on a worker",
      labelNames: ["upstream", "worker"],
      registers,
      collect: () => this.#collect(load, (labels, worker) => load.set(labels, worker.load)),
    });
  }

  workerChanged(upstream: string, { label, state, complaint }: Worker): void {
    if (state === "up") this.#log.info({ upstream, worker: label }, "The worker is up again.");
    else this.#log.warn({ upstream, worker: label }, `The worker is ${state}. ${complaint}`);
  }

  attemptFailed(upstream: string, { label }: Worker, { trouble }: WorkerFault): void {
    this.#failures.inc({ upstream, worker: label, trouble });
  }

  /** The reset drops the workers that a reload has removed. */
  #collect(gauge: Gauge, set: (labels: Record<string, string>, worker: Worker) => void): void {
    gauge.reset();
    for (const { plan, workers } of this.pools) {
      for (const worker of workers) set({ upstream: plan.name, worker: worker.label }, worker);
    }
  }
}
