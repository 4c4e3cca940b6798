import type { TenantLimits } from "../config/tenants.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Observe, ServerEvent } from "../turn/observer.ts";

type LimitReason = Extract<ServerEvent, { type: "request_limited" }>["reason"];

interface TenantUsage {
  running: number;
  /** The concurrency limit at the tenant's latest request. A reload may change it. */
  concurrency: number;
  /** The callbacks that admit the queued requests, oldest first. */
  waiting: Set<() => void>;
  /** The level of the rate limit's leaky bucket at `usedAt`. It drains evenly over a minute. */
  used: number;
  usedAt: number;
}

const MINUTE_MS = 60_000;

/** Enforces each tenant's rate limit and concurrency limit. Each replica counts by itself. */
export class Admission {
  readonly #usages = new Map<string, TenantUsage>();
  readonly #observe: Observe;
  #sweptAt = performance.now();

  constructor(observe: Observe) {
    this.#observe = observe;
  }

  /** Runs the work once the tenant's limits allow it, or throws a 429. */
  async run<Result>(
    tenant: string,
    limits: TenantLimits,
    signal: AbortSignal,
    work: () => Promise<Result>,
  ): Promise<Result> {
    const { concurrency, queue } = limits;
    const usage = this.#usageOf(tenant);
    usage.concurrency = concurrency;
    admitQueued(usage);
    const mustWait = isFull(usage);

    if (mustWait && usage.waiting.size >= queue) {
      throw this.#refusal(
        "queue_full",
        1,
        `has ${concurrency} requests running and ${queue} waiting, which is its limit`,
      );
    }
    this.#chargeRate(usage, limits);
    if (mustWait) await this.#wait(usage, limits, signal);
    else usage.running++;

    try {
      return await work();
    } finally {
      usage.running--;
      admitQueued(usage);
    }
  }

  #chargeRate(usage: TenantUsage, { requests_per_minute: rate }: TenantLimits): void {
    if (rate === 0) return;
    const now = performance.now();
    const used = Math.max(0, usage.used - ((now - usage.usedAt) / MINUTE_MS) * rate) + 1;
    if (used > rate) {
      throw this.#refusal(
        "rate",
        ((used - rate) / rate) * 60,
        `may send ${rate} requests a minute`,
      );
    }
    usage.used = used;
    usage.usedAt = now;
  }

  #wait(
    { waiting }: TenantUsage,
    { queue_wait }: TenantLimits,
    signal: AbortSignal,
  ): Promise<void> {
    signal.throwIfAborted();

    return new Promise((resolve, reject) => {
      const dequeueAnd = (outcome: () => void) => () => {
        waiting.delete(admit);
        this.#observe({ type: "request_dequeued" });
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
        outcome();
      };
      const problem = `has had no room for this request for ${queue_wait} s`;
      const admit = dequeueAnd(resolve);
      const abort = dequeueAnd(() => reject(signal.reason));
      const timeOut = dequeueAnd(() => reject(this.#refusal("queue_wait", 1, problem)));

      const timer = setTimeout(timeOut, queue_wait * 1000);
      signal.addEventListener("abort", abort);
      waiting.add(admit);
      this.#observe({ type: "request_queued" });
    });
  }

  #usageOf(tenant: string): TenantUsage {
    this.#sweep();
    const usage = this.#usages.get(tenant) ?? {
      running: 0,
      concurrency: 0,
      waiting: new Set(),
      used: 0,
      usedAt: 0,
    };
    this.#usages.set(tenant, usage);
    return usage;
  }

  /**
   * Forgets idle tenants. When clients bring their own keys, each key is a tenant, so their number
   * has no bound.
   */
  #sweep(): void {
    const now = performance.now();
    if (now - this.#sweptAt < MINUTE_MS) return;
    this.#sweptAt = now;

    for (const [tenant, { running, usedAt }] of this.#usages) {
      if (running === 0 && now - usedAt > MINUTE_MS) this.#usages.delete(tenant);
    }
  }

  #refusal(reason: LimitReason, afterSeconds: number, problem: string): ApiError {
    const retryAfter = String(Math.ceil(afterSeconds));
    this.#observe({ type: "request_limited", reason });
    return new ApiError("tenantLimit", `Your tenant ${problem}. Try again in ${retryAfter} s.`, {
      retryAfter,
    });
  }
}

function isFull({ running, concurrency }: TenantUsage): boolean {
  return concurrency > 0 && running >= concurrency;
}

/** Admits queued requests, oldest first, while the tenant is below its concurrency limit. */
function admitQueued(usage: TenantUsage): void {
  for (const admit of usage.waiting) {
    if (isFull(usage)) return;
    usage.running++;
    admit();
  }
}
