import type { TurnReport } from "../protocol/console.ts";
import type { TurnStats } from "./observer.ts";
import type { Plan } from "./plan.ts";
import type { TurnDependencies, TurnPorts } from "./ports.ts";
import type { Repair } from "./repairs.ts";

const MAX_OMITTED_LENGTH = 1000;

/** Collects the facts about a turn that are stored with it and told to its observers. */
export class StatsCollector {
  readonly #dependencies: TurnDependencies;
  readonly #ports: TurnPorts;
  readonly #arrivedAt: number;
  readonly #repairs = new Set<Repair>();
  #firstOutputMs: number | undefined;
  #omittedTools: string | undefined;

  constructor(dependencies: TurnDependencies, ports: TurnPorts, arrivedAt: number) {
    this.#dependencies = dependencies;
    this.#ports = ports;
    this.#arrivedAt = arrivedAt;
  }

  readonly repaired = (repair: Repair): void => {
    const { observe, failover } = this.#dependencies;
    observe({ type: "repaired", upstream: failover.route.name, repair });
    if (!this.#repairs.has(repair)) this.#ports.observer.observe({ type: "repaired", repair });
    this.#repairs.add(repair);
  };

  readonly planned = ({ omitted }: Plan): void => {
    this.#omittedTools = omitted.join(", ").slice(0, MAX_OMITTED_LENGTH) || undefined;
    this.#ports.toolsOmitted?.(this.#omittedTools);
  };

  outputStarted(): void {
    this.#firstOutputMs ??= performance.now() - this.#arrivedAt;
  }

  get stats(): TurnStats {
    const { route, worker } = this.#dependencies.failover;
    return {
      upstream: route.name,
      worker,
      firstOutputMs: this.#firstOutputMs,
      totalMs: performance.now() - this.#arrivedAt,
      repairs: [...this.#repairs],
      omittedTools: this.#omittedTools,
    };
  }

  /** The same facts in the form that is stored. */
  get report(): TurnReport {
    const { upstream, worker, firstOutputMs, totalMs, repairs } = this.stats;
    return {
      upstream,
      worker: worker?.id,
      first_output_ms: firstOutputMs && Math.round(firstOutputMs),
      total_ms: Math.round(totalMs),
      repairs,
    };
  }
}
