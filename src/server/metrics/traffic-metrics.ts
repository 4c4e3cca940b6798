import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from "prom-client";
import type { ResponseObject } from "../../protocol/response.ts";
import type { LatencyListener } from "../../turn/store.ts";
import type { Refusal } from "../admission.ts";

/** What clients ask, and how it goes. */
export class TrafficMetrics {
  /** Says how many requests are waiting for room. */
  countWaiting = () => 0;
  readonly #requests;
  readonly #responses;
  readonly #firstToken;
  readonly #tokens;
  readonly #store;
  readonly #limited;

  constructor(registry: Registry) {
    const registers = [registry];
    this.#requests = new Counter({
      name: "callsign_requests_total",
      help: "HTTP requests that were answered, and creates over a WebSocket",
      labelNames: ["method", "route", "status"],
      registers,
    });
    this.#responses = new Counter({
      name: "callsign_responses_total",
      help: "Responses by how they ended, which a stream's HTTP status does not tell",
      labelNames: ["upstream", "status"],
      registers,
    });
    this.#firstToken = new Histogram({
      name: "callsign_time_to_first_token_seconds",
      help: "From a request's arrival to the model's first output, waits and retries included",
      labelNames: ["upstream"],
      buckets: exponentialBuckets(0.025, 2, 14),
      registers,
    });
    this.#tokens = new Counter({
      name: "callsign_tokens_total",
      help: "Tokens of responses. Input includes cached, and output includes reasoning",
      labelNames: ["upstream", "kind"],
      registers,
    });
    this.#store = new Histogram({
      name: "callsign_store_seconds",
      help: "The duration of the database's transactions",
      labelNames: ["kind"],
      buckets: exponentialBuckets(0.00025, 2, 16),
      registers,
    });
    this.#limited = new Counter({
      name: "callsign_limited_total",
      help: "Requests that were refused for a tenant's limits",
      labelNames: ["reason"],
      registers,
    });
    const queued: Gauge = new Gauge({
      name: "callsign_queued_requests",
      help: "Requests that are waiting for their tenant to have room",
      collect: () => queued.set(this.countWaiting()),
      registers,
    });
  }

  /** `route` is the route's pattern, and undefined for a request that matched none. */
  answered(method: string, route: string | undefined, status: number): void {
    this.#requests.inc(route ? { method, route, status } : { method: "", route: "", status });
  }

  /** For one that failed before its response began, or whose process died. */
  turnFailed(upstream: string): void {
    this.#responses.inc({ upstream, status: "failed" });
  }

  turnEnded(upstream: string, { status, usage }: ResponseObject, firstOutputMs?: number): void {
    this.#responses.inc({ upstream, status });
    if (firstOutputMs !== undefined) this.#firstToken.observe({ upstream }, firstOutputMs / 1000);
    if (!usage) return;

    const counts = {
      input: usage.input_tokens,
      cached: usage.input_tokens_details.cached_tokens,
      output: usage.output_tokens,
      reasoning: usage.output_tokens_details.reasoning_tokens,
    };
    for (const [kind, count] of Object.entries(counts)) {
      if (count > 0) this.#tokens.inc({ upstream, kind }, count);
    }
  }

  readonly stored: LatencyListener = (kind, seconds) => this.#store.observe({ kind }, seconds);

  readonly limited = (reason: Refusal): void => this.#limited.inc({ reason });
}
