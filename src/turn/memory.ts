import { isJsonObject } from "../base/json.ts";
import { ApiError } from "../protocol/errors.ts";

/**
 * What one request holds of `limits.memory_bytes`. Data counts by the size of its JSON, as
 * `sizeInMemory` gives it. All that is still held is given back when the request ends.
 */
export interface MemoryAccount {
  /** The most bytes that `tryReserve` would take now. It may be infinite. */
  readonly room: number;
  /** What the request holds now. */
  readonly bytes: number;
  /** Whether the request has ended. A closed account holds nothing, and has no room. */
  readonly isClosed: boolean;
  /** The most that one request counts as, however much it holds. */
  readonly maxBytes: number;
  /** Takes the bytes if there is room now. */
  tryReserve(bytes: number): boolean;
  /**
   * Takes the bytes, or waits briefly for room and then throws an `overloaded` error. It also throws
   * if the account has closed.
   */
  reserve(bytes: number): Promise<void>;
  /** Counts bytes that are in memory already and cannot be refused. Later requests get less room. */
  charge(bytes: number): void;
  /**
   * Counts bytes that running work is about to add. They may overdraw the budget a little, so this
   * returns false, and counts nothing, only when it is far past its limit.
   */
  tryCharge(bytes: number): boolean;
  release(bytes: number): void;
  /**
   * Throws an `overloaded` error if the heap is nearly full. Long parsing calls it as it goes, because
   * JSON can be shaped to take several times what it counts as.
   */
  checkHeap(): void;
  /** Returns the `overloaded` error for a reservation that failed, and counts it in the metrics. */
  refuse(subject?: string): ApiError;
  /** Keeps the account open until the returned function is called, even if its client leaves. */
  retain(): () => void;
  /** Opens another account of the same tenant, for a part of the request with a life of its own. */
  openPart(): MemoryAccount;
}

/** The part of `limits.memory_bytes` that a cache may use, which shrinks when requests need it. */
export interface CacheRoom {
  /** The most that the cache may hold now. */
  readonly bytes: number;
  /** The listener is called when `bytes` has fallen, and has to evict what no longer fits. */
  onShrink(listener: () => void): void;
}

/** Keeps an account open during work that goes on if its client leaves. Throws if that has left. */
export async function whileCounted<Result>(memory: MemoryAccount, work: () => Result) {
  if (memory.isClosed) throw clientLeft();
  const letGo = memory.retain();
  try {
    return await work();
  } finally {
    letGo();
  }
}

export function clientLeft(): ApiError {
  return new ApiError("malformedRequest", "The client closed its connection.");
}

/** A parsed object, array or field takes about this much more than its text. */
const BYTES_PER_VALUE = 32;

/** How much JSON counts once it is parsed, given its length and the number of values in it. */
export function sizeInMemory(length: number, values: number): number {
  return length + values * BYTES_PER_VALUE;
}

/** The same for a value that has been parsed. An object or an array counts as two values. */
export function sizeOfValue(value: unknown): number {
  if (typeof value === "string") return BYTES_PER_VALUE + value.length;
  if (typeof value !== "object" || value === null) return BYTES_PER_VALUE;

  let size = 2 * BYTES_PER_VALUE;
  if (isJsonObject(value)) for (const name in value) size += name.length + sizeOfValue(value[name]);
  else if (Array.isArray(value)) for (const element of value) size += sizeOfValue(element);
  return size;
}
