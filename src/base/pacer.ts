import { setImmediate } from "node:timers/promises";

/** How long the paced work may go on before the event loop serves other requests. */
const SLICE_MS = 3;

/** For how long the paced work may get no slice, while connections are being accepted. */
const MAX_ACCEPTING_MS = 20;

let connections = 0;

/** Makes every pacer leave out its next slice, as more connections may wait behind a new one. */
export function noteConnection(): void {
  connections++;
}

/** Lets work give way to the connections that are waiting to be accepted. */
export class AcceptWatch {
  #seen = 0;

  /** Settles once an iteration of the event loop has accepted no connection, or after a short time. */
  async untilQuiet(): Promise<void> {
    const end = performance.now() + MAX_ACCEPTING_MS;
    while (this.#seen !== connections && performance.now() < end) {
      this.#seen = connections;
      await setImmediate();
    }
  }
}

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
