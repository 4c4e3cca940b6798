import { estimateLength } from "../../base/long-json.ts";
import type { Entry } from "./entry.ts";

/** A turn repeats the previous turn's entries, which are measured once. */
const SIZES = new WeakMap<Entry, number>();

/** Estimates the length of these entries as JSON. */
export function sizeOfEntries(entries: Entry[]): number {
  let total = 0;
  for (const entry of entries) {
    let size = SIZES.get(entry);
    if (size === undefined) {
      size = estimateLength(entry);
      SIZES.set(entry, size);
    }
    total += size;
  }
  return total;
}
