import type { TenantLimits } from "../config/tenants.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Observe, ServerEvent } from "../turn/observer.ts";

type Refusal = Extract<ServerEvent, { type: "request_limited" }>["reason"];

interface Account {
  running: number;
  /** The limit that its latest request came under, which a reload may have changed. */
  concurrency: number;
  /** In the order of their arrival. */
  waiting: Set<() => void>;
  /** How much of a minute's requests had been used up at `usedAt`. It drains evenly. */
  used: number;
  usedAt: number;
}

const MINUTE_MS = 60_000;

/** Holds each tenant to its limits, on this replica. */
export class Admission {
  readonly #accounts = new Map<string, Account>();
  readonly #observe: Observe;
  #sweptAt = performance.now();

  constructor(observe: Observe) {
    this.#observe = observe;
  }

  /** Runs the work once the tenant has room for it, or throws the 429. */
  async run<Result>(
    tenant: string,
    limits: TenantLimits,
    signal: AbortSignal,
    work: () => Promise<Result>,
  ): Promise<Result> {
    const { concurrency, queue } = limits;
    const account = this.#accountOf(tenant);
    account.concurrency = concurrency;
    letIn(account);
    const mustWait = isFull(account);

    if (mustWait && account.waiting.size >= queue) {
      throw this.#refusal(
        "queue_full",
        1,
        `has ${concurrency} requests running and ${queue} waiting, which is its limit`,
      );
    }
    this.#spend(account, limits);
    if (mustWait) await this.#wait(account, limits, signal);
    else account.running++;

    try {
      return await work();
    } finally {
      account.running--;
      letIn(account);
    }
  }

  #spend(account: Account, { requests_per_minute: rate }: TenantLimits): void {
    if (rate === 0) return;
    const now = performance.now();
    const used = Math.max(0, account.used - ((now - account.usedAt) / MINUTE_MS) * rate) + 1;
    if (used > rate) {
      throw this.#refusal(
        "rate",
        ((used - rate) / rate) * 60,
        `may send ${rate} requests a minute`,
      );
    }
    account.used = used;
    account.usedAt = now;
  }

  #wait({ waiting }: Account, { queue_wait }: TenantLimits, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();

    return new Promise((resolve, reject) => {
      const leaving = (outcome: () => void) => () => {
        waiting.delete(enter);
        this.#observe({ type: "request_dequeued" });
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
        outcome();
      };
      const fault = `has had no room for this request for ${queue_wait} s`;
      const enter = leaving(resolve);
      const abort = leaving(() => reject(signal.reason));
      const giveUp = leaving(() => reject(this.#refusal("queue_wait", 1, fault)));

      const timer = setTimeout(giveUp, queue_wait * 1000);
      signal.addEventListener("abort", abort);
      waiting.add(enter);
      this.#observe({ type: "request_queued" });
    });
  }

  #accountOf(tenant: string): Account {
    this.#sweep();
    const account = this.#accounts.get(tenant) ?? {
      running: 0,
      concurrency: 0,
      waiting: new Set(),
      used: 0,
      usedAt: 0,
    };
    this.#accounts.set(tenant, account);
    return account;
  }

  /** Where clients bring their own keys, there is no end of tenants. */
  #sweep(): void {
    const now = performance.now();
    if (now - this.#sweptAt < MINUTE_MS) return;
    this.#sweptAt = now;

    for (const [tenant, { running, usedAt }] of this.#accounts) {
      if (running === 0 && now - usedAt > MINUTE_MS) this.#accounts.delete(tenant);
    }
  }

  #refusal(reason: Refusal, afterSeconds: number, fault: string): ApiError {
    const retryAfter = String(Math.ceil(afterSeconds));
    this.#observe({ type: "request_limited", reason });
    return new ApiError("tenantLimit", `Your tenant ${fault}. Try again in ${retryAfter} s.`, {
      retryAfter,
    });
  }
}

function isFull({ running, concurrency }: Account): boolean {
  return concurrency > 0 && running >= concurrency;
}

function letIn(account: Account): void {
  for (const enter of account.waiting) {
    if (isFull(account)) return;
    account.running++;
    enter();
  }
}
