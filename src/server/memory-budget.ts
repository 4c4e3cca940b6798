import { fairShare } from "../base/fair-share.ts";
import { isHeapNearlyFull } from "../base/heap.ts";
import { type ApiError, overloaded } from "../protocol/errors.ts";
import { type CacheRoom, clientLeft, type MemoryAccount } from "../turn/memory.ts";
import type { Observe } from "../turn/observer.ts";

/** How long a request waits for room before it is refused. */
const WAIT_MS = 2000;

/** Waiting takes memory too, so a request is refused at once if this many wait already. */
const MAX_WAITERS = 1000;

/**
 * One request counts as at most this share of the budget. Every request within the other limits can
 * therefore run, though a very large one runs only beside small ones.
 */
const MAX_REQUEST_SHARE = 2 / 3;

/**
 * Charges cannot be refused, so they can overdraw the budget. A tenant can still hold this share of it,
 * for as long as all such small tenants together stay below the second share.
 */
const SMALL_TENANT_SHARE = 1 / 64;
const ALL_SMALL_TENANTS_SHARE = 1 / 8;

/** Running responses go on until the budget is overdrawn by this factor. */
const MAX_OVERDRAFT = 1.25;

const MAX_CACHE_SHARE = 1 / 4;

/** The heap is looked at whenever this much more has been reserved. */
const HEAP_CHECK_BYTES = 1024 * 1024;

/** A request that holds less than this goes on even when the heap is nearly full. */
const SMALL_REQUEST_BYTES = 64 * 1024;

interface Waiter {
  account: Account;
  bytes: number;
  settle(error?: unknown): void;
}

/** Shares `limits.memory_bytes` among the requests of all tenants. Each replica counts by itself. */
export class MemoryBudget {
  readonly limit: number;
  readonly maxPerRequest: number;
  readonly cacheRoom: CacheRoom;
  readonly #observe: Observe;
  readonly #heldByTenant = new Map<string, number>();
  readonly #waiters = new Set<Waiter>();
  readonly #shrinkListeners: (() => void)[] = [];
  #held = 0;
  #heldBySmallTenants = 0;
  #isWakeScheduled = false;
  #reservedSinceHeapCheck = 0;
  #wasHeapFull = false;

  constructor(limit: number, observe: Observe) {
    this.limit = limit;
    this.#observe = observe;
    this.maxPerRequest = Math.floor(limit * MAX_REQUEST_SHARE);

    const cacheBytes = () =>
      this.#wasHeapFull ? 0 : Math.max(0, Math.min(limit * MAX_CACHE_SHARE, limit - this.#held));
    this.cacheRoom = {
      get bytes() {
        return cacheBytes();
      },
      onShrink: (listener) => this.#shrinkListeners.push(listener),
    };
  }

  /** The bytes that requests hold now, without the cache. */
  get held(): number {
    return this.#held;
  }

  /** Opens the account of one request. It closes when every `retain` of it has been undone. */
  open(tenant: string): MemoryAccount {
    return new Account(this, tenant);
  }

  roomFor(tenant: string): number {
    const own = this.#heldByTenant.get(tenant) ?? 0;
    const shared = fairShare(own, this.limit - this.#held);
    const assured = Math.min(
      this.limit * SMALL_TENANT_SHARE - own,
      this.limit * ALL_SMALL_TENANTS_SHARE - this.#heldBySmallTenants,
    );
    return Math.floor(Math.max(0, shared, assured));
  }

  /** Whether the heap has room for a reservation. It lacks that if data takes more than it counts as. */
  fitsHeap(bytes: number): boolean {
    this.#reservedSinceHeapCheck += bytes;
    if (this.#reservedSinceHeapCheck < HEAP_CHECK_BYTES) return true;
    this.#wasHeapFull = isHeapNearlyFull();
    if (this.#wasHeapFull) for (const listener of this.#shrinkListeners) listener();
    else this.#reservedSinceHeapCheck = 0;
    return !this.#wasHeapFull;
  }

  /** Adds to what a tenant holds, or takes from it if `bytes` is negative. */
  add(tenant: string, bytes: number): void {
    const own = (this.#heldByTenant.get(tenant) ?? 0) + bytes;
    if (own > 0) this.#heldByTenant.set(tenant, own);
    else this.#heldByTenant.delete(tenant);
    this.#held += bytes;
    const ifSmall = (held: number) => (held <= this.limit * SMALL_TENANT_SHARE ? held : 0);
    this.#heldBySmallTenants += ifSmall(own) - ifSmall(own - bytes);

    if (bytes < 0) this.#scheduleWake();
    else if (this.#held > this.limit * (1 - MAX_CACHE_SHARE)) {
      for (const listener of this.#shrinkListeners) listener();
    }
  }

  wait(account: Account, bytes: number): Promise<void> {
    if (this.#waiters.size >= MAX_WAITERS) return Promise.reject(this.refuse());

    return new Promise((resolve, reject) => {
      const waiter: Waiter = {
        account,
        bytes,
        settle: (error) => {
          clearTimeout(timer);
          this.#waiters.delete(waiter);
          if (error) reject(error);
          else resolve();
        },
      };
      const timer = setTimeout(
        () => waiter.settle(account.isClosed ? clientLeft() : this.refuse()),
        WAIT_MS,
      );
      this.#waiters.add(waiter);
    });
  }

  refuse(subject = "this request"): ApiError {
    this.#observe({ type: "request_shed", reason: "memory" });
    return overloaded(`has no memory to spare for ${subject}`);
  }

  /** Many requests may end in one turn of the event loop, and the waiters are tried only once. */
  #scheduleWake(): void {
    if (this.#waiters.size === 0 || this.#isWakeScheduled) return;
    this.#isWakeScheduled = true;

    setImmediate(() => {
      this.#isWakeScheduled = false;
      for (const { account, bytes, settle } of this.#waiters) {
        if (account.tryReserve(bytes)) settle();
      }
    });
  }
}

class Account implements MemoryAccount {
  readonly maxBytes: number;
  isClosed = false;
  readonly #budget: MemoryBudget;
  readonly #tenant: string;
  /** What the request holds, which may be more than it counts as. */
  #bytes = 0;
  #retainers = 0;

  constructor(budget: MemoryBudget, tenant: string) {
    this.#budget = budget;
    this.#tenant = tenant;
    this.maxBytes = budget.maxPerRequest;
  }

  get bytes(): number {
    return this.#bytes;
  }

  get room(): number {
    const room = this.#budget.roomFor(this.#tenant);
    return this.#bytes + room >= this.maxBytes ? Number.POSITIVE_INFINITY : room;
  }

  tryReserve(bytes: number): boolean {
    if (this.isClosed || bytes > this.room) return false;
    if (this.#bytes + bytes > SMALL_REQUEST_BYTES && !this.#budget.fitsHeap(bytes)) return false;
    this.charge(bytes);
    return true;
  }

  async reserve(bytes: number): Promise<void> {
    if (this.isClosed) throw clientLeft();
    if (!this.tryReserve(bytes)) await this.#budget.wait(this, bytes);
  }

  charge(bytes: number): void {
    if (!this.isClosed) this.#hold(this.#bytes + Math.ceil(bytes));
  }

  tryCharge(bytes: number): boolean {
    const { held, limit } = this.#budget;
    if (held + bytes > limit * MAX_OVERDRAFT) return this.tryReserve(bytes);
    this.charge(bytes);
    return true;
  }

  release(bytes: number): void {
    this.#hold(Math.max(0, this.#bytes - Math.ceil(bytes)));
  }

  checkHeap(): void {
    if (!this.#budget.fitsHeap(HEAP_CHECK_BYTES)) throw this.refuse();
  }

  refuse(subject?: string): ApiError {
    return this.#budget.refuse(subject);
  }

  retain(): () => void {
    let isRetained = true;
    this.#retainers++;
    return () => {
      if (!isRetained) return;
      isRetained = false;
      if (--this.#retainers > 0) return;
      this.isClosed = true;
      this.#hold(0);
    };
  }

  openPart(): MemoryAccount {
    return this.#budget.open(this.#tenant);
  }

  #hold(bytes: number): void {
    const change = Math.min(bytes, this.maxBytes) - Math.min(this.#bytes, this.maxBytes);
    this.#bytes = bytes;
    if (change !== 0) this.#budget.add(this.#tenant, change);
  }
}
