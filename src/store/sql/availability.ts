import { ApiError, messageOf } from "../../protocol/errors.ts";

/** A transaction that has waited this long, while no write succeeded, casts doubt on the database. */
const STALL_MS = 1000;

/** A database in doubt is taken to be down once a probe has waited this long. */
const PROBE_WAIT_MS = 2000;

interface Operation {
  start: number;
}

/**
 * Knows from the store's own transactions whether the database may be down, and only then probes it.
 * Times are those of `performance.now()`.
 */
export class Availability {
  readonly #ping: () => Promise<void>;
  readonly #watchesStalls: boolean;
  /** The transactions in progress, oldest first. */
  readonly #running = new Set<Operation>();
  #answeredAt = 0;
  #hasFailed = false;
  #probe: Promise<void> | undefined;

  /** Where writers take turns, a long wait may only be a queue, and `watchesStalls` is false. */
  constructor(ping: () => Promise<void>, watchesStalls: boolean) {
    this.#ping = ping;
    this.#watchesStalls = watchesStalls;
  }

  began(start: number): Operation {
    const operation = { start };
    this.#running.add(operation);
    return operation;
  }

  ended(operation: Operation): void {
    this.#running.delete(operation);
  }

  /** Notes that the database has taken a write or a ping. */
  answered(): void {
    this.#answeredAt = performance.now();
    this.#hasFailed = false;
  }

  failed(): void {
    this.#hasFailed = true;
  }

  async ping(): Promise<void> {
    await this.#ping();
    this.answered();
  }

  /** Rejects if the database is down. Callers share a probe, so most are refused at once. */
  async check(): Promise<void> {
    if (!this.#hasFailed && !this.#isStalled()) return;
    this.#probe ??= this.#startProbe();
    await this.#probe;
  }

  #isStalled(): boolean {
    if (!this.#watchesStalls) return false;
    const [oldest] = this.#running;
    if (!oldest) return false;
    return performance.now() - Math.max(oldest.start, this.#answeredAt) > STALL_MS;
  }

  #startProbe(): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(unavailable("it gives no answer")), PROBE_WAIT_MS);
      this.ping()
        .finally(() => {
          clearTimeout(timer);
          this.#probe = undefined;
        })
        .then(resolve, (error) => reject(unavailable(messageOf(error.cause ?? error))));
    });
  }
}

function unavailable(reason: string): ApiError {
  const message = `Callsign's database failed, so this request was not begun: ${reason}. Try again.`;
  return new ApiError("storageFailed", message, { retryAfter: "1" });
}
