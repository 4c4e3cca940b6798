import pLimit, { type LimitFunction } from "p-limit";
import { ApiError } from "../../protocol/errors.ts";

/** A transaction that has waited this long fails with the one before it, if the database failed. */
const MAX_WAIT_MS = 5000;

/**
 * Limits how many transactions of one kind run at once, so that they wait here and not in front of
 * other requests. One tenant cannot take every place, so another's never waits behind all of its.
 */
export class TransactionQueue {
  readonly #all: LimitFunction;
  readonly #perTenant: number;
  readonly #byTenant = new Map<string, { limit: LimitFunction; size: number }>();
  /** The failure of the database that ended the latest transaction, if one did. */
  #failure: { error: ApiError; at: number } | undefined;

  constructor(total: number, perTenant: number) {
    this.#all = pLimit(total);
    this.#perTenant = perTenant;
  }

  async run<Result>(tenant: string, transaction: () => Promise<Result>): Promise<Result> {
    const queuedAt = performance.now();
    const own = this.#byTenant.get(tenant) ?? { limit: pLimit(this.#perTenant), size: 0 };
    this.#byTenant.set(tenant, own);
    own.size++;
    try {
      return await own.limit(() => this.#all(() => this.#start(transaction, queuedAt)));
    } finally {
      if (--own.size === 0) this.#byTenant.delete(tenant);
    }
  }

  /** Without this check, the time-outs of all that wait for a frozen database would add up. */
  async #start<Result>(transaction: () => Promise<Result>, queuedAt: number): Promise<Result> {
    if (this.#failure && this.#failure.at - queuedAt > MAX_WAIT_MS) {
      const message = "Callsign's database failed while this was waiting, and nothing was saved.";
      throw new ApiError("storageFailed", message, { cause: this.#failure.error });
    }
    const startedAt = performance.now();
    try {
      const result = await transaction();
      this.#failure = undefined;
      return result;
    } catch (error) {
      const at = performance.now();
      const hasTimedOut = at - startedAt >= MAX_WAIT_MS && error instanceof ApiError;
      if (hasTimedOut && error.kind === "storageFailed") this.#failure = { error, at };
      throw error;
    }
  }
}
