import type { ActivitySample } from "../../protocol/console.ts";
import type { Observer, ServerEvent, TurnObserver } from "../../turn/observer.ts";

export const INTERVAL_SECONDS = 30;
const INTERVALS = 60;

interface Tally {
  requests: number;
  repairs: number;
  firstOutputs: number;
  firstOutputMs: number;
}

/**
 * Counts each worker's recent requests, repairs and latency on this replica, for the console's
 * plots.
 */
export class Activity implements Observer {
  /** The tallies by interval number, oldest first, and then by worker id. */
  readonly #intervals = new Map<number, Map<string, Tally>>();

  observe(event: ServerEvent): void {
    if (event.type === "model_request_ended") this.#tallyOf(event.workerId).requests++;
  }

  turnStarted(): TurnObserver {
    return this.#turns;
  }

  readonly #turns: TurnObserver = {
    observe: (event) => {
      if (event.type !== "turn_ended" || !event.stats.worker) return;
      const { worker, repairs, firstOutputMs } = event.stats;
      const tally = this.#tallyOf(worker.id);
      tally.repairs += repairs.length;
      if (firstOutputMs === undefined) return;
      tally.firstOutputs++;
      tally.firstOutputMs += firstOutputMs;
    },
  };

  samplesOf(id: string): ActivitySample[] {
    const first = currentInterval() - INTERVALS + 1;
    return Array.from({ length: INTERVALS }, (_, at) => {
      const tally = this.#intervals.get(first + at)?.get(id);
      return {
        requests: tally?.requests ?? 0,
        repairs: tally?.repairs ?? 0,
        first_output_ms: tally?.firstOutputs ? tally.firstOutputMs / tally.firstOutputs : null,
      };
    });
  }

  #tallyOf(id: string): Tally {
    const now = currentInterval();
    let tallies = this.#intervals.get(now);
    if (!tallies) {
      tallies = new Map();
      this.#intervals.set(now, tallies);
      for (const old of this.#intervals.keys()) {
        if (old <= now - INTERVALS) this.#intervals.delete(old);
      }
    }

    const tally = tallies.get(id) ?? { requests: 0, repairs: 0, firstOutputs: 0, firstOutputMs: 0 };
    tallies.set(id, tally);
    return tally;
  }
}

function currentInterval(): number {
  return Math.floor(performance.now() / 1000 / INTERVAL_SECONDS);
}
