import { historyTooLarge } from "../../../protocol/limits.ts";
import { sinceCompaction } from "../../../turn/history/compaction.ts";
import type { Entry } from "../../../turn/history/entry.ts";
import type { HistoryPort } from "../../../turn/history/load.ts";
import type { TurnResult } from "../../../turn/ports.ts";
import type { Lane, Order } from "./frames.ts";
import { requiredInputOf, type Stub } from "./required-input.ts";

const MAX_LANES = 32;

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
  bytes: number;
}

/** Each turn repeats the entries of the one before, so each is measured once. */
const SIZES = new WeakMap<Entry, number>();

/** A connection's memory: the latest response of each lane. */
export class Lanes implements HistoryPort {
  readonly #kept = new Map<Lane, Kept>();
  readonly #maxBytes: number;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get all(): Latest[] {
    return [...this.#kept.values()];
  }

  find(id: string | undefined): Kept | undefined {
    return [...this.#kept.values()].find((each) => each.id === id);
  }

  keep(lane: Lane, { request, isWarmUp }: Order, { response, entries }: TurnResult): void {
    const order = { request: { ...request, input: undefined }, isWarmUp };
    const kept: Kept = {
      id: response.id,
      lane,
      order,
      isCompleted: response.status === "completed",
      required: requiredInputOf(response.output),
      bytes: bytesOf(order),
    };

    if (!response.store) {
      const history = sinceCompaction(entries());
      const bytes = history.reduce((sum, entry) => sum + sizeOf(entry), 0);
      const fits = bytes <= this.#maxBytes;
      kept.history = fits ? history : "too large";
      if (fits) kept.bytes += bytes;
    }

    this.#kept.delete(lane);
    this.#kept.set(lane, kept);
    this.#forgetOldest();
  }

  evict(id: string | undefined): void {
    const kept = this.find(id);
    if (kept) this.#kept.delete(kept.lane);
  }

  findUnstored(responseId: string): Entry[] | undefined {
    const history = this.find(responseId)?.history;
    if (history === "too large") throw historyTooLarge(this.#maxBytes);
    return history;
  }

  #forgetOldest(): void {
    let total = [...this.#kept.values()].reduce((sum, { bytes }) => sum + bytes, 0);
    for (const { lane, bytes } of this.#kept.values()) {
      const { size } = this.#kept;
      if (size === 1 || (size <= MAX_LANES && total <= this.#maxBytes)) return;
      this.#kept.delete(lane);
      total -= bytes;
    }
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
