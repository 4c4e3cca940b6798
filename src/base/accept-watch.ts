import { setImmediate } from "node:timers/promises";

/** For how long waiting work may get no slice, while connections are being accepted. */
const MAX_ACCEPTING_MS = 20;

let connections = 0;

/** Makes all sliced and paced work give way, as more connections may wait behind a new one. */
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
