import type { Registry } from "prom-client";
import { Counter, Gauge } from "prom-client";
import type { Observer, WorkerStatus } from "../../turn/observer.ts";
import { WORKER_STATES } from "../../turn/observer.ts";

/** Reports each worker's state, load and failures. */
export function workerMetrics(registry: Registry, listWorkers: () => WorkerStatus[]): Observer {
  const registers = [registry];
  const failures = new Counter({
    name: "callsign_worker_failures_total",
    help: "Attempts that a worker failed, whether or not another then succeeded",
    labelNames: ["upstream", "worker", "trouble"],
    registers,
  });

  // Each gauge is reset before it is filled, which drops the workers that a reload has removed.
  new Gauge({
    name: "callsign_worker_state",
    help: "1 for the state that a worker is in",
    labelNames: ["upstream", "worker", "state"],
    registers,
    collect() {
      this.reset();
      for (const { upstream, label: worker, state: current } of listWorkers()) {
        for (const state of WORKER_STATES)
          this.set({ upstream, worker, state }, Number(state === current));
      }
    },
  });
  new Gauge({
    name: "callsign_worker_load",
    help: "The requests that this replica has running on a worker",
    labelNames: ["upstream", "worker"],
    registers,
    collect() {
      this.reset();
      for (const { upstream, label: worker, load } of listWorkers())
        this.set({ upstream, worker }, load);
    },
  });

  return {
    observe(event) {
      if (event.type !== "attempt_failed") return;
      failures.inc({ upstream: event.upstream, worker: event.worker, trouble: event.kind });
    },
  };
}
