import type { ActivitySample } from "../../protocol/console.ts";
import type { Worker } from "../../routing/worker.ts";

export const INTERVAL_SECONDS = 30;
const INTERVALS = 60;

interface Tally {
  requests: number;
  repairs: number;
  firstOutputs: number;
  firstOutputMs: number;
}

/** What each worker has done for this replica lately, for the console's plots. */
export class Activity {
  /** By each interval's number, oldest first, and then by each worker's id. */
  readonly #intervals = new Map<number, Map<string, Tally>>();

  requestEnded(worker: Worker | undefined): void {
    if (worker) this.#tallyOf(worker).requests++;
  }

  turnEnded(worker: Worker | undefined, firstOutputMs: number | undefined, repairs: number): void {
    if (!worker) return;
    const tally = this.#tallyOf(worker);
    tally.repairs += repairs;
    if (firstOutputMs === undefined) return;
    tally.firstOutputs++;
    tally.firstOutputMs += firstOutputMs;
  }

  samplesOf({ id }: Worker): ActivitySample[] {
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

  #tallyOf({ id }: Worker): Tally {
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
