import type { Logger } from "pino";
import { Registry } from "prom-client";
import { Activity } from "./activity.ts";
import { SocketMetrics } from "./socket-metrics.ts";
import { TrafficMetrics } from "./traffic-metrics.ts";
import { UpstreamMetrics } from "./upstream-metrics.ts";
import { WorkerMetrics } from "./worker-metrics.ts";

/** Every label's values come from the configuration or from a fixed list, never from a client. */
export class Metrics {
  readonly registry = new Registry();
  readonly traffic = new TrafficMetrics(this.registry);
  readonly sockets = new SocketMetrics(this.registry);
  readonly activity = new Activity();
  readonly upstreams: UpstreamMetrics;
  readonly workers: WorkerMetrics;

  constructor(log: Logger) {
    this.upstreams = new UpstreamMetrics(this.registry, log);
    this.workers = new WorkerMetrics(this.registry, log);
  }
}
