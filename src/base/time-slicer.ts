import { setImmediate } from "node:timers/promises";

const SLICE_MS = 2;

/** Splits long synchronous work into time slices, so that it does not stall running streams. */
export class TimeSlicer {
  #end = performance.now() + SLICE_MS;

  get isExhausted(): boolean {
    return performance.now() > this.#end;
  }

  async yield(): Promise<void> {
    await setImmediate();
    this.#end = performance.now() + SLICE_MS;
  }
}
