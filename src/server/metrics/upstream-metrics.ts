import type { Logger } from "pino";
import { Counter, Gauge, type Registry } from "prom-client";
import type { UpstreamWatcher } from "../../backends/upstream.ts";
import type { Repair } from "../../turn/repairs.ts";

/** What the operator is told about the upstreams. */
export class UpstreamMetrics implements UpstreamWatcher {
  readonly #log: Logger;

  readonly #repairs = new Counter({
    name: "callsign_repairs_total",
    help: "Faults in an upstream's replies, or in the history sent to it, that were mended",
    labelNames: ["upstream", "kind"],
    registers: [],
  });

  readonly #mismatches = new Counter({
    name: "callsign_stream_mismatches_total",
    help: "Streams that an upstream's own terminal response contradicted",
    labelNames: ["upstream"],
    registers: [],
  });

  readonly #unstreamed = new Gauge({
    name: "callsign_tool_streaming_suspended",
    help: "1 while requests with tools go to an upstream unstreamed because of its mismatches",
    labelNames: ["upstream"],
    registers: [],
  });

  readonly #cutPrompts = new Counter({
    name: "callsign_suspected_prompt_cuts_total",
    help: "Prompts for which an upstream counted too few tokens to have read them whole",
    labelNames: ["upstream"],
    registers: [],
  });

  constructor(registry: Registry, log: Logger) {
    this.#log = log;
    const all = [this.#repairs, this.#mismatches, this.#unstreamed, this.#cutPrompts];
    for (const metric of all) registry.registerMetric(metric);
  }

  /** An alert cannot see the first rise of a counter that did not exist before it. */
  introduce(upstream: string): void {
    this.#mismatches.inc({ upstream }, 0);
  }

  repaired(upstream: string, kind: Repair): void {
    this.#repairs.inc({ upstream, kind });
  }

  streamMismatched(upstream: string): void {
    this.#mismatches.inc({ upstream });
  }

  promptLooksCut(upstream: string, characters: number, tokens: number): void {
    this.#cutPrompts.inc({ upstream });
    this.#log.warn(
      { upstream, characters, tokens },
      "This upstream counted too few tokens for the prompt, and has probably cut it to fit. " +
        "Give it a larger window: for Ollama, set OLLAMA_CONTEXT_LENGTH.",
    );
  }

  foundUnready(upstream: string, reason: string): void {
    this.#log.warn({ upstream }, reason);
  }

  toolStreamingChanged(upstream: string, isStreaming: boolean): void {
    this.#unstreamed.set({ upstream }, isStreaming ? 0 : 1);
    if (isStreaming) {
      this.#log.info({ upstream }, "Requests with tools are streamed from this upstream again.");
      return;
    }
    this.#log.warn(
      { upstream },
      "This upstream keeps contradicting its own streams, so requests with tools go to it " +
        "unstreamed for an hour. Set 'stream_tools: false' on it to make that permanent.",
    );
  }
}
