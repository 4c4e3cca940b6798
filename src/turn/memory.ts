/**
 * What one request holds of `limits.memory_bytes`. Data counts by the size of its JSON, as
 * `sizeInMemory` gives it. All that is still held is given back when the request ends.
 */
export interface MemoryAccount {
  /** The most bytes that `tryReserve` would take now. It may be infinite. */
  readonly room: number;
  /** The most that one request counts as, however much it holds. */
  readonly maxBytes: number;
  /** Takes the bytes if there is room now. */
  tryReserve(bytes: number): boolean;
  /** Takes the bytes, or waits briefly for room and then throws an `overloaded` error. */
  reserve(bytes: number): Promise<void>;
  /** Counts bytes that are in memory already and cannot be refused. Later requests get less room. */
  charge(bytes: number): void;
  release(bytes: number): void;
  /** Keeps the account open until the returned function is called, even if its client leaves. */
  retain(): () => void;
  /** Opens an account within this one, for a part of the request that ends sooner than the whole. */
  openPart(): MemoryAccount;
}

/** The part of `limits.memory_bytes` that a cache may use, which shrinks when requests need it. */
export interface CacheRoom {
  /** The most that the cache may hold now. */
  readonly bytes: number;
  /** The listener is called when `bytes` has fallen, and has to evict what no longer fits. */
  onShrink(listener: () => void): void;
}

/** A parsed object, array or field takes about this much more than its text. */
const BYTES_PER_VALUE = 32;

/** How much JSON counts once it is parsed, given its length and the number of values in it. */
export function sizeInMemory(length: number, values: number): number {
  return length + values * BYTES_PER_VALUE;
}
