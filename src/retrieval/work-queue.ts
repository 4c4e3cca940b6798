import type { Logger } from "pino";
import { messageOf } from "../protocol/errors.ts";

/** Runs a piece of work that has been claimed. The signal aborts when the server stops. */
export type Job = (signal: AbortSignal) => Promise<void>;

export interface WorkSource {
  /** What the work is, as the subject of a line in the log. */
  name: string;
  maxJobs: number;
  maxJobsPerTenant: number;
  /** The first tenant by name, after the given one, that may have work. */
  nextTenant(after: string): Promise<string | undefined>;
  claim(tenant: string): Promise<Job | undefined>;
}

/** Takes work from the database and runs it. Tenants take turns, in the order of their names. */
export class WorkQueue {
  readonly #source: WorkSource;
  readonly #log: Pick<Logger, "warn">;
  readonly #stopping = new AbortController();
  readonly #running = new Map<Promise<void>, string>();
  #lastTenant = "";
  #looking: Promise<void> | undefined;
  #isWoken = false;
  #lastProblem: string | undefined;

  constructor(source: WorkSource, log: Pick<Logger, "warn">) {
    this.#source = source;
    this.#log = log;
  }

  /** Looks for work now, or once more if it is looking already. */
  wake(): void {
    this.#isWoken = true;
    this.#looking ??= this.#look();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#looking;
    await Promise.all(this.#running.keys());
  }

  async #look(): Promise<void> {
    do {
      this.#isWoken = false;
      await this.#fill().catch((error) => this.#report(error));
    } while (this.#isWoken);
    this.#looking = undefined;
  }

  async #fill(): Promise<void> {
    while (this.#hasRoom() && (await this.#startNext()));
  }

  #hasRoom(): boolean {
    return this.#running.size < this.#source.maxJobs && !this.#stopping.signal.aborted;
  }

  /** The last place is kept for a tenant that has none. */
  #hasRoomFor(tenant: string): boolean {
    const { maxJobs, maxJobsPerTenant } = this.#source;
    const own = [...this.#running.values()].filter((each) => each === tenant).length;
    return own === 0 || (own < maxJobsPerTenant && this.#running.size < maxJobs - 1);
  }

  async #startNext(): Promise<boolean> {
    const source = this.#source;
    for (const start of new Set([this.#lastTenant, ""])) {
      for (
        let tenant = await source.nextTenant(start);
        tenant;
        tenant = await source.nextTenant(tenant)
      ) {
        if (!this.#hasRoom()) return false;
        const job = this.#hasRoomFor(tenant) && (await source.claim(tenant));
        if (!job) continue;
        this.#start(tenant, job);
        return true;
      }
    }
    this.#lastTenant = "";
    return false;
  }

  /** After a job has failed, the next poll goes on, so that a lasting fault does not spin. */
  #start(tenant: string, job: Job): void {
    const running: Promise<void> = job(this.#stopping.signal).then(
      () => {
        this.#running.delete(running);
        this.#lastProblem = undefined;
        this.wake();
      },
      (error) => {
        this.#running.delete(running);
        this.#report(error);
      },
    );
    this.#running.set(running, tenant);
    this.#lastTenant = tenant;
  }

  #report(error: unknown): void {
    const problem = messageOf(error);
    if (problem === this.#lastProblem || this.#stopping.signal.aborted) return;
    this.#lastProblem = problem;
    this.#log.warn({ error: problem }, `${this.#source.name} has failed, and will be tried again`);
  }
}
