import type { Logger } from "pino";
import { Registry } from "prom-client";
import type { Dialect } from "../protocol/dialects.ts";
import type { WorkerStatus } from "../turn/observer.ts";
import type { Store } from "../turn/store.ts";
import { eventLog } from "./event-log.ts";
import { Activity } from "./metrics/activity.ts";
import { fileMetrics } from "./metrics/file-metrics.ts";
import { trafficMetrics } from "./metrics/traffic-metrics.ts";
import { upstreamMetrics } from "./metrics/upstream-metrics.ts";
import { workerMetrics } from "./metrics/worker-metrics.ts";
import type { TraceSettings } from "./traces/settings.ts";
import { traceObserver } from "./traces/trace-observer.ts";
import { TraceStore } from "./traces/trace-store.ts";

interface TelemetryOptions {
  log: Logger;
  store: Store;
  traces: TraceSettings;
  dialect: Dialect;
  listWorkers(): WorkerStatus[];
  secretsFor(tenant: string): string[];
}

export type Telemetry = ReturnType<typeof createTelemetry>;

/** Creates every observer, and returns them with what the server's own routes read from them. */
export function createTelemetry(options: TelemetryOptions) {
  const { log, store, dialect, listWorkers, secretsFor } = options;
  const registry = new Registry();
  const activity = new Activity();
  const traces = new TraceStore(options.traces, store, log);

  const observers = [
    // Every metric label's values come from the configuration or a fixed list, never from a client.
    trafficMetrics(registry),
    upstreamMetrics(registry),
    workerMetrics(registry, listWorkers),
    fileMetrics(registry, store.files),
    activity,
    eventLog(log),
    traceObserver({ traces, dialect, secretsFor }),
  ];
  return { observers, registry, activity, traces };
}
