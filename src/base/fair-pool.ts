import { fairShare } from "./fair-share.ts";

/** Gives back what was taken. Calling it again does nothing. */
export type Release = () => void;

interface Waiter {
  count: number;
  grant(release: Release): void;
}

/** A fixed number of things, such as processes, that tenants share. Each replica has its own. */
export class FairPool {
  readonly #heldByTenant = new Map<string, number>();
  /** Each tenant's waiters, oldest first. */
  readonly #queues = new Map<string, Set<Waiter>>();
  #free: number;

  constructor(size: number) {
    this.#free = size;
  }

  /** Takes from the pool if that needs no wait, and passes nobody of the same tenant. */
  tryTake(tenant: string, count: number): Release | undefined {
    const isNext = !this.#queues.has(tenant) && this.#mayTake(tenant, count);
    return isNext ? this.#take(tenant, count) : undefined;
  }

  /** Gives undefined if there was no room for `waitMs`. */
  async take(tenant: string, count: number, waitMs: number, signal: AbortSignal) {
    signal.throwIfAborted();
    return this.tryTake(tenant, count) ?? this.#wait(tenant, count, waitMs, signal);
  }

  #wait(tenant: string, count: number, waitMs: number, signal: AbortSignal) {
    return new Promise<Release | undefined>((resolve, reject) => {
      const queue = this.#queues.get(tenant) ?? new Set();
      const leave = () => {
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
        queue.delete(waiter);
        if (queue.size === 0) this.#queues.delete(tenant);
      };
      const grant = (release?: Release) => {
        leave();
        resolve(release);
      };
      const abort = () => {
        leave();
        reject(signal.reason);
      };

      const waiter = { count, grant };
      const timer = setTimeout(grant, waitMs);
      signal.addEventListener("abort", abort);
      this.#queues.set(tenant, queue.add(waiter));
    });
  }

  #mayTake(tenant: string, count: number): boolean {
    const held = this.#heldBy(tenant);
    return count <= (held === 0 ? this.#free : fairShare(held, this.#free));
  }

  #take(tenant: string, count: number): Release {
    let isHeld = true;
    this.#add(tenant, count);
    return () => {
      if (!isHeld) return;
      isHeld = false;
      this.#add(tenant, -count);
      this.#serveWaiters();
    };
  }

  /** The tenant that holds least is served first. Those that hold as much take turns. */
  #serveWaiters(): void {
    const queues = [...this.#queues].sort(([a], [b]) => this.#heldBy(a) - this.#heldBy(b));
    for (const [tenant, queue] of queues) {
      for (const { count, grant } of queue) {
        if (!this.#mayTake(tenant, count)) break;
        grant(this.#take(tenant, count));
        if (this.#queues.delete(tenant)) this.#queues.set(tenant, queue);
      }
    }
  }

  #heldBy(tenant: string): number {
    return this.#heldByTenant.get(tenant) ?? 0;
  }

  #add(tenant: string, count: number): void {
    const held = this.#heldBy(tenant) + count;
    if (held > 0) this.#heldByTenant.set(tenant, held);
    else this.#heldByTenant.delete(tenant);
    this.#free -= count;
  }
}
