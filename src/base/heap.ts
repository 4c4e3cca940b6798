import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** V8 collects garbage halfway between what is alive and its limit, so most of this share is alive. */
const NEARLY_FULL = 0.75;

/** By this time, the requests that were refused have let go of their data. */
const COLLECTION_DELAY_MS = 1000;

let isCollectionDue = false;

/**
 * Whether the heap is close to the limit at which Node ends the process. If it is, garbage is collected
 * soon, since a server that refuses large requests may not allocate enough for V8 to do that itself.
 */
export function isHeapNearlyFull(): boolean {
  if (usedShare() < NEARLY_FULL) return false;
  if (!isCollectionDue) setTimeout(collectGarbage, COLLECTION_DELAY_MS).unref();
  isCollectionDue = true;
  return true;
}

function usedShare(): number {
  const { used_heap_size, heap_size_limit } = getHeapStatistics();
  return used_heap_size / heap_size_limit;
}

function collectGarbage(): void {
  isCollectionDue = false;
  if (usedShare() < NEARLY_FULL) return;
  setFlagsFromString("--expose-gc");
  runInNewContext("gc()");
}
