import { setImmediate } from "node:timers/promises";

/** How long background work may go on before the event loop serves other requests. */
const SLICE_MS = 3;

/**
 * Gives all background runs together one slice of each iteration of the event loop. Other requests
 * need many iterations, so they stay quick only if iterations stay short. A run that has to wait
 * then reads many deltas at once, which also costs less than reading each as it comes.
 */
export class Pacer {
  #waiting: (() => void)[] = [];
  /** When the current slice ends. Undefined while there is no background work. */
  #end: number | undefined;

  /** Returns a promise if the slice has been used up. The caller goes on once it has settled. */
  wait(): Promise<void> | undefined {
    if (this.#end === undefined) void this.#serve();
    return this.#hasTime ? undefined : new Promise((resume) => this.#waiting.push(resume));
  }

  get #hasTime(): boolean {
    return performance.now() < (this.#end ?? 0);
  }

  async #serve(): Promise<void> {
    this.#end = performance.now() + SLICE_MS;
    await setImmediate();

    while (this.#waiting.length > 0) {
      this.#end = performance.now() + SLICE_MS;
      // The await lets the resumed work run before the time is checked again.
      do await this.#waiting.shift()?.();
      while (this.#waiting.length > 0 && this.#hasTime);
      await setImmediate();
    }
    this.#end = undefined;
  }
}
