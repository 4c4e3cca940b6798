import { LRUCache } from "lru-cache";
import { historyTooLarge } from "../../../protocol/limits.ts";
import { sinceCompaction } from "../../../turn/history/compaction.ts";
import type { Entry } from "../../../turn/history/entry.ts";
import type { HistoryPort } from "../../../turn/history/load.ts";
import type { TurnResult } from "../../../turn/ports.ts";
import type { Lane, Order } from "./frames.ts";
import { requiredInputOf, type Stub } from "./required-input.ts";

const MAX_LANES = 32;

/** The cache key for creates without a `stream_id`. No client can send an empty one. */
const DEFAULT_LANE = "";

/** The last response of a lane that ended without failing. */
export interface Latest {
  id: string;
  lane: Lane;
  /** Its settings, without its input. */
  order: Order;
  isCompleted: boolean;
  required: Stub[];
}

interface Kept extends Latest {
  /** Only for a response that was not stored: a stored one must vanish when it is deleted. */
  history?: Entry[] | "too large";
}

/** Each turn repeats the entries of the one before, so each is measured once. */
const SIZES = new WeakMap<Entry, number>();

/** A connection's memory: the latest response of each lane. */
export class Lanes implements HistoryPort {
  readonly #kept: LRUCache<string, Kept>;
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.#kept = new LRUCache({ max: MAX_LANES, maxSize: maxBytes });
  }

  /** The latest response of each lane, oldest first. */
  get all(): Latest[] {
    return [...this.#kept.values()].reverse();
  }

  find(id: string | undefined): Kept | undefined {
    return [...this.#kept.values()].find((each) => each.id === id);
  }

  keep(lane: Lane, { request, isWarmUp }: Order, { response, entries }: TurnResult): void {
    const order = { request: { ...request, input: undefined }, isWarmUp };
    const history = response.store ? undefined : sinceCompaction(entries());
    const historyBytes = history?.reduce((sum, entry) => sum + sizeOf(entry), 0) ?? 0;
    const fits = historyBytes <= this.#maxBytes;
    const kept: Kept = {
      id: response.id,
      lane,
      order,
      isCompleted: response.status === "completed",
      required: requiredInputOf(response.output),
      history: fits ? history : "too large",
    };

    // The size is capped so that the newest response is always kept, even if no other fits.
    const size = Math.min(bytesOf(order) + (fits ? historyBytes : 0), this.#maxBytes);
    this.#kept.set(lane ?? DEFAULT_LANE, kept, { size });
  }

  evict(id: string | undefined): void {
    const kept = this.find(id);
    if (kept) this.#kept.delete(kept.lane ?? DEFAULT_LANE);
  }

  findUnstored(responseId: string): Entry[] | undefined {
    const history = this.find(responseId)?.history;
    if (history === "too large") throw historyTooLarge(this.#maxBytes);
    return history;
  }
}

function sizeOf(entry: Entry): number {
  const size = SIZES.get(entry) ?? bytesOf(entry.item);
  SIZES.set(entry, size);
  return size;
}

function bytesOf(value: object): number {
  return Buffer.byteLength(JSON.stringify(value));
}
