import { AcceptWatch } from "./accept-watch.ts";

const SLICE_MS = 2;

/**
 * A small request needs several turns of the event loop. After a step that could not be split and
 * took this long, the loop therefore gets half as much time as the step did, and not just one turn.
 */
const LONG_STEP_MS = 20;
const MAX_PAUSE_MS = 60;

/** The work that waits for its next slice, oldest first. */
const waiting = new Set<() => void>();

const accepts = new AcceptWatch();

/**
 * Splits long synchronous work into time slices, so that it does not stall running streams. All
 * such work in the process takes turns, with one slice to a turn of the event loop.
 */
export class TimeSlicer {
  #start = performance.now();
  #hasYielded = false;

  /** While other work is in line, the first slice is long, so that ordinary work never joins that line. */
  get isExhausted(): boolean {
    const isFirstOfMany = !this.#hasYielded && waiting.size > 0;
    return performance.now() - this.#start > (isFirstOfMany ? LONG_STEP_MS : SLICE_MS);
  }

  /** Whether a step that cannot be split has taken so long that other work should go first. */
  get isOverdue(): boolean {
    return performance.now() - this.#start > LONG_STEP_MS;
  }

  async yield(): Promise<void> {
    this.#hasYielded = true;
    await new Promise<void>((resume) => {
      if (waiting.size === 0) scheduleSlice(this.#start);
      waiting.add(resume);
    });
    this.#start = performance.now();
  }
}

function scheduleSlice(lastStart: number): void {
  const stepMs = performance.now() - lastStart;
  if (stepMs > LONG_STEP_MS) setTimeout(startSlice, Math.min(stepMs / 2, MAX_PAUSE_MS));
  else setImmediate(startSlice);
}

/** Node accepts one connection in each turn of the event loop, so a burst of them goes first. */
async function startSlice(): Promise<void> {
  await accepts.untilQuiet();
  const [resume] = waiting;
  if (!resume) return;
  waiting.delete(resume);
  // The slice runs once this function has returned, so it has ended by the next immediate.
  if (waiting.size > 0) setImmediate(scheduleSlice, performance.now());
  resume();
}
