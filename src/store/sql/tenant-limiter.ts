import pLimit, { type LimitFunction } from "p-limit";

/**
 * Limits how much work of one kind runs at once, for each tenant and in all. A tenant has only its
 * own few places in the shared line, so tenants take turns however much each has waiting.
 */
export class TenantLimiter {
  readonly #perTenant: number;
  readonly #shared: LimitFunction;
  readonly #queues = new Map<string, { limit: LimitFunction; users: number }>();

  constructor(perTenant: number, total = Number.POSITIVE_INFINITY) {
    this.#perTenant = perTenant;
    this.#shared = pLimit(total);
  }

  async run<Result>(tenant: string, work: () => Promise<Result>): Promise<Result> {
    const queue = this.#queues.get(tenant) ?? { limit: pLimit(this.#perTenant), users: 0 };
    this.#queues.set(tenant, queue);
    queue.users++;
    try {
      return await queue.limit(() => this.#shared(work));
    } finally {
      if (--queue.users === 0) this.#queues.delete(tenant);
    }
  }
}
