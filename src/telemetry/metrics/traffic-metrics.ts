import type { Registry } from "prom-client";
import { Counter, exponentialBuckets, Gauge, Histogram } from "prom-client";
import type { ResponseObject, Usage } from "../../protocol/response.ts";
import type { Observer, TurnObserver, TurnStats } from "../../turn/observer.ts";

/** Counts what clients ask for, and how that goes. */
export function trafficMetrics(registry: Registry): Observer {
  const registers = [registry];
  const requests = new Counter({
    name: "callsign_requests_total",
    help: "HTTP requests that were answered, and creates over a WebSocket",
    labelNames: ["method", "route", "status"],
    registers,
  });
  const responses = new Counter({
    name: "callsign_responses_total",
    help: "Responses by how they ended, which a stream's HTTP status does not tell",
    labelNames: ["upstream", "status"],
    registers,
  });
  const firstToken = new Histogram({
    name: "callsign_time_to_first_token_seconds",
    help: "From a request's arrival to the model's first output, waits and retries included",
    labelNames: ["upstream"],
    buckets: exponentialBuckets(0.025, 2, 14),
    registers,
  });
  const tokens = new Counter({
    name: "callsign_tokens_total",
    help: "Tokens of responses and of relayed replies. Input includes cached, and output includes reasoning",
    labelNames: ["upstream", "kind"],
    registers,
  });
  const store = new Histogram({
    name: "callsign_store_seconds",
    help: "The duration of the database's transactions",
    labelNames: ["kind"],
    buckets: exponentialBuckets(0.00025, 2, 16),
    registers,
  });
  const limited = new Counter({
    name: "callsign_limited_total",
    help: "Requests that were refused for a tenant's limits",
    labelNames: ["reason"],
    registers,
  });
  const shed = new Counter({
    name: "callsign_shed_total",
    help: "Requests that were refused or failed because the server as a whole had no room",
    labelNames: ["reason"],
    registers,
  });
  const queued = new Gauge({
    name: "callsign_queued_requests",
    help: "Requests that are waiting for their tenant to have room",
    registers,
  });
  const sockets = new Gauge({
    name: "callsign_open_websockets",
    help: "WebSocket connections that are open",
    registers,
  });
  const steers = new Counter({
    name: "callsign_steer_events_total",
    help: "Steers that were accepted, that had to wait for a client's input, or that failed",
    labelNames: ["event"],
    registers,
  });

  function countResponse(
    { status, usage }: ResponseObject,
    { upstream, firstOutputMs }: TurnStats,
  ) {
    responses.inc({ upstream, status });
    if (firstOutputMs !== undefined) firstToken.observe({ upstream }, firstOutputMs / 1000);
    if (usage) countTokens(usage, upstream);
  }

  function countTokens(usage: Usage, upstream: string) {
    const counts = {
      input: usage.input_tokens,
      cached: usage.input_tokens_details.cached_tokens,
      output: usage.output_tokens,
      reasoning: usage.output_tokens_details.reasoning_tokens,
    };
    for (const [kind, count] of Object.entries(counts)) {
      if (count > 0) tokens.inc({ upstream, kind }, count);
    }
  }

  const turns: TurnObserver = {
    observe(event) {
      if (event.type === "turn_ended") countResponse(event.result.response, event.stats);
      // An outage fails requests before their responses begin, and must still show here.
      if (event.type === "turn_refused" && event.error.status >= 429) {
        responses.inc({ upstream: event.stats.upstream, status: "failed" });
      }
    },
  };

  return {
    turnStarted: () => turns,
    observe(event) {
      switch (event.type) {
        case "request_answered": {
          const { method, route, status } = event;
          return requests.inc(
            route ? { method, route, status } : { method: "", route: "", status },
          );
        }
        case "request_relayed":
          return event.usage && countTokens(event.usage, event.upstream);
        case "request_limited":
          return limited.inc({ reason: event.reason });
        case "request_shed":
          return shed.inc({ reason: event.reason });
        case "request_queued":
          return queued.inc();
        case "request_dequeued":
          return queued.dec();
        case "transaction_ended":
          return store.observe({ kind: event.kind }, event.seconds);
        case "socket_opened":
          return sockets.inc();
        case "socket_closed":
          return sockets.dec();
        case "steer_answered":
          return steers.inc({ event: event.outcome });
        case "run_reaped":
          return responses.inc({ upstream: "", status: "failed" });
      }
    },
  };
}
