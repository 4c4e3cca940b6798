import type { Registry } from "prom-client";
import { Counter, Gauge } from "prom-client";
import type { Observer } from "../../turn/observer.ts";

/** Counts the faults of each upstream that Callsign repaired or worked around. */
export function upstreamMetrics(registry: Registry): Observer {
  const registers = [registry];
  const repairs = new Counter({
    name: "callsign_repairs_total",
    help: "Faults in an upstream's replies, or in the history sent to it, that were mended",
    labelNames: ["upstream", "kind"],
    registers,
  });
  const mismatches = new Counter({
    name: "callsign_stream_mismatches_total",
    help: "Streams that an upstream's own terminal response contradicted",
    labelNames: ["upstream"],
    registers,
  });
  const unstreamed = new Gauge({
    name: "callsign_tool_streaming_suspended",
    help: "1 while requests with tools go to an upstream unstreamed because of its mismatches",
    labelNames: ["upstream"],
    registers,
  });
  const cutPrompts = new Counter({
    name: "callsign_suspected_prompt_cuts_total",
    help: "Prompts for which an upstream counted too few tokens to have read them whole",
    labelNames: ["upstream"],
    registers,
  });

  return {
    observe(event) {
      switch (event.type) {
        // Start the counter at 0, since an alert cannot see the first increase of a new series.
        case "upstream_connected":
          return mismatches.inc({ upstream: event.upstream }, 0);
        case "stream_mismatched":
          return mismatches.inc({ upstream: event.upstream });
        case "repaired":
          return repairs.inc({ upstream: event.upstream, kind: event.repair });
        case "prompt_looks_cut":
          return cutPrompts.inc({ upstream: event.upstream });
        case "tool_streaming_changed":
          return unstreamed.set({ upstream: event.upstream }, event.isStreaming ? 0 : 1);
      }
    },
  };
}
