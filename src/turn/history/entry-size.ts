import { sizeOfValue } from "../memory.ts";
import type { Entry } from "./entry.ts";

/** A turn repeats the previous turn's entries, which are measured once. */
const SIZES = new WeakMap<Entry, number>();

/** How much these entries count as in the memory budget. */
export function sizeOfEntries(entries: Entry[]): number {
  let total = 0;
  for (const entry of entries) {
    let size = SIZES.get(entry);
    if (size === undefined) {
      size = sizeOfValue(entry);
      SIZES.set(entry, size);
    }
    total += size;
  }
  return total;
}
