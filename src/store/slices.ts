import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 2;

/** Cuts long work into slices of time, between which running streams go on. */
export class Slices {
  #end = performance.now() + SLICE_MS;

  get isSpent(): boolean {
    return performance.now() > this.#end;
  }

  async next(): Promise<void> {
    await nextTurn();
    this.#end = performance.now() + SLICE_MS;
  }
}
