import { setImmediate } from "node:timers/promises";
import { AcceptWatch } from "./accept-watch.ts";

/** How long the paced work may go on before the event loop serves other requests. */
const SLICE_MS = 3;

/**
 * Gives many pieces of work together one slice of each iteration of the event loop. A request needs
 * several iterations, and Node accepts only one connection in each, so iterations have to stay short.
 * A stream that has to wait then reads many deltas at once, which costs less than one at a time.
 */
export class Pacer {
  readonly #waiting: { since: number; resume(): void }[] = [];
  /** When the current slice ends. Undefined while there is no work. */
  #end: number | undefined;
  readonly #accepts = new AcceptWatch();

  /** How long the first in line has waited. */
  get delayMs(): number {
    const [first] = this.#waiting;
    return first ? performance.now() - first.since : 0;
  }

  /** Returns a promise if the slice has been used up. The caller goes on once it has settled. */
  wait(): Promise<void> | undefined {
    if (this.#end === undefined) void this.#serve();
    if (this.#hasTime) return undefined;
    return new Promise((resume) => this.#waiting.push({ since: performance.now(), resume }));
  }

  get #hasTime(): boolean {
    return performance.now() < (this.#end ?? 0);
  }

  async #serve(): Promise<void> {
    this.#end = performance.now() + SLICE_MS;
    await setImmediate();

    while (this.#waiting.length > 0) {
      await this.#accepts.untilQuiet();
      this.#end = performance.now() + SLICE_MS;
      // The await lets the resumed work run before the time is checked again.
      do await this.#waiting.shift()?.resume();
      while (this.#waiting.length > 0 && this.#hasTime);
      await setImmediate();
    }
    this.#end = undefined;
  }
}
