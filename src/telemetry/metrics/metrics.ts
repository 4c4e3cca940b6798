import { Registry } from "prom-client";
import type { WorkerStatus } from "../../turn/observer.ts";
import { trafficMetrics } from "./traffic-metrics.ts";
import { upstreamMetrics } from "./upstream-metrics.ts";
import { workerMetrics } from "./worker-metrics.ts";

// The values of every label come from the configuration or from a fixed list, never from a client.

/** Returns a Prometheus registry, and the observers that fill it. */
export function createMetrics(listWorkers: () => WorkerStatus[]) {
  const registry = new Registry();
  const observers = [
    trafficMetrics(registry),
    upstreamMetrics(registry),
    workerMetrics(registry, listWorkers),
  ];
  return { registry, observers };
}
