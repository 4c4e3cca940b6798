import { setTimeout as pause } from "node:timers/promises";
import { Pacer } from "../base/pacer.ts";
import { type ApiError, overloaded } from "../protocol/errors.ts";
import type { Observe } from "../turn/observer.ts";

/** Fewer requests than this cannot make an iteration of the event loop long, and are left alone. */
const PACED_FROM = 64;

/** With fewer requests than this, a delay has some other cause, which refusing would not remove. */
const SHED_FROM = 256;

/** New requests wait while streams wait longer than this for their next read. */
const MAX_STREAM_DELAY_MS = 250;

/** A new request is refused once it has waited this long to begin. */
const MAX_WAIT_MS = 2000;
const POLL_MS = 50;

/**
 * Shares the thread among the requests to models. When there are very many, they begin and read in
 * turns. While those turns come too seldom, new requests wait briefly, and are then refused. Neither
 * applies to a tenant with less than half of the average tenant's requests.
 */
export class CpuShare {
  readonly #observe: Observe;
  readonly #streams = new Pacer();
  readonly #starts = new Pacer();
  readonly #runningByTenant = new Map<string, number>();
  #running = 0;

  constructor(observe: Observe) {
    this.#observe = observe;
  }

  /** Runs the work in its turn, or throws a 503. */
  async run<Result>(tenant: string, work: () => Promise<Result>): Promise<Result> {
    this.#count(tenant, 1);
    try {
      if (this.#isHeavyUser(tenant, PACED_FROM)) await this.#waitToStart(tenant);
      return await work();
    } finally {
      this.#count(tenant, -1);
    }
  }

  /** Returns a promise if the tenant's stream has to wait for its next read. */
  pace(tenant: string): Promise<void> | undefined {
    return this.#isHeavyUser(tenant, PACED_FROM) ? this.#streams.wait() : undefined;
  }

  async #waitToStart(tenant: string): Promise<void> {
    const deadline = performance.now() + MAX_WAIT_MS;
    for (;;) {
      await this.#starts.wait();
      if (!this.#isHeavyUser(tenant, SHED_FROM)) return;
      if (performance.now() > deadline) throw this.#refusal();
      if (this.#streams.delayMs <= MAX_STREAM_DELAY_MS) return;
      await pause(POLL_MS);
    }
  }

  /** Whether at least `many` requests are running, and the tenant has a large share of them. */
  #isHeavyUser(tenant: string, many: number): boolean {
    if (this.#running < many) return false;
    const average = this.#running / this.#runningByTenant.size;
    return (this.#runningByTenant.get(tenant) ?? 0) + 1 > average / 2;
  }

  #count(tenant: string, change: number): void {
    const own = (this.#runningByTenant.get(tenant) ?? 0) + change;
    if (own > 0) this.#runningByTenant.set(tenant, own);
    else this.#runningByTenant.delete(tenant);
    this.#running += change;
  }

  #refusal(): ApiError {
    this.#observe({ type: "request_shed", reason: "cpu" });
    return overloaded("has no CPU to spare for this request");
  }
}
