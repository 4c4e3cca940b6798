import { setTimeout as pause } from "node:timers/promises";
import type { Db } from "./tables.ts";

export interface Lock {
  /** Whether the lock is still ours. If so, it stays ours until the transaction has ended. */
  isHeld(transaction: Db): Promise<boolean>;
  /** Never rejects, and is safe to call more than once. */
  release(): Promise<void>;
}

/** Admits one holder for each name. */
export interface Locks {
  /** Undefined while another holds the lock. A holder whose signal has aborted is waited for. */
  acquire(name: string, signal?: AbortSignal): Promise<Lock | undefined>;
}

interface Holder {
  signal: AbortSignal | undefined;
  released: Promise<void>;
}

/** A client that hangs up and asks again may be heard to do so in the other order. */
const HANG_UP_MS = 25;

/** For a database that one process has to itself. A crash leaves no lock behind. */
export function localLocks(): Locks {
  const holders = new Map<string, Holder>();

  return {
    async acquire(name, signal) {
      if (holders.has(name)) await pause(HANG_UP_MS);
      for (let other = holders.get(name); other; other = holders.get(name)) {
        if (!other.signal?.aborted) return undefined;
        await other.released;
      }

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
    },
  };
}
