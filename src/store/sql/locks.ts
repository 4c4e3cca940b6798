import { setTimeout as sleep } from "node:timers/promises";
import type { Db } from "./tables.ts";

export interface Lock {
  /**
   * Returns false if the lock is known to be lost. Otherwise `transaction` commits only if the lock
   * is held until then.
   */
  isHeld(transaction: Db): Promise<boolean>;
  /** Releases the lock. It never rejects, and is safe to call more than once. */
  release(): Promise<void>;
}

/** Exclusive locks, by name. */
export interface Locks {
  /**
   * Takes a lock, or returns undefined if it is held. If the holder's signal has aborted, this
   * waits for the release instead.
   */
  acquire(name: string, signal?: AbortSignal): Promise<Lock | undefined>;
  /** Takes a lock only if it is free now. */
  tryAcquire(name: string): Promise<Lock | undefined>;
}

interface LockHolder {
  signal: AbortSignal | undefined;
  released: Promise<void>;
}

/** A client's retry can arrive before its disconnect does, so wait this long before refusing it. */
const DISCONNECT_GRACE_MS = 25;

/** In-memory locks, for a database that only one process uses. A crash leaves no lock behind. */
export function localLocks(): Locks {
  const holders = new Map<string, LockHolder>();

  function take(name: string, signal?: AbortSignal): Lock {
    let wake = () => {};
    const released = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const holder = { signal, released };
    holders.set(name, holder);

    return {
      isHeld: async () => holders.get(name) === holder,
      async release() {
        if (holders.get(name) === holder) holders.delete(name);
        wake();
      },
    };
  }

  return {
    async acquire(name, signal) {
      if (holders.has(name)) await sleep(DISCONNECT_GRACE_MS);
      for (let other = holders.get(name); other; other = holders.get(name)) {
        if (!other.signal?.aborted) return undefined;
        await other.released;
      }
      return take(name, signal);
    },
    tryAcquire: async (name) => (holders.has(name) ? undefined : take(name)),
  };
}
