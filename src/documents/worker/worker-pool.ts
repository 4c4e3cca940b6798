import { FairPool } from "../../base/fair-pool.ts";
import { overloaded } from "../../protocol/errors.ts";
import { DocumentError } from "../document-error.ts";
import type { DocumentLimits } from "../limits.ts";
import type { DocumentWorker, WorkerCalls } from "./document-worker.ts";

/** Lends each job a worker of its own. Tenants share the workers fairly, and idle ones are ended. */
export class WorkerPool {
  readonly #limits: DocumentLimits;
  readonly #slots: FairPool;
  /** The workers without a job, each with the timer that will end it. */
  readonly #idle = new Map<DocumentWorker, NodeJS.Timeout>();

  constructor(limits: DocumentLimits) {
    this.#limits = limits;
    this.#slots = new FairPool(limits.workers);
  }

  async run<Result>(
    { tenant, signal }: { tenant: string; signal: AbortSignal },
    job: (worker: WorkerCalls) => Promise<Result>,
  ): Promise<Result> {
    const release = await this.#slots.take(tenant, 1, this.#limits.waitMs, signal);
    if (!release) throw overloaded("all its workers for documents are busy");
    try {
      return await this.#runOn(this.#takeIdle() ?? (await this.#start()), signal, job);
    } finally {
      release();
    }
  }

  async #runOn<Result>(
    worker: DocumentWorker,
    signal: AbortSignal,
    job: (worker: WorkerCalls) => Promise<Result>,
  ): Promise<Result> {
    const { workMs } = this.#limits;
    const abort = () => worker.end(signal.reason);
    const deadline = setTimeout(() => {
      const message = `Reading the file took longer than ${workMs / 1000} s. Split it.`;
      worker.end(new DocumentError("too_slow", message));
    }, workMs);
    signal.addEventListener("abort", abort);

    try {
      signal.throwIfAborted();
      return await job(worker.calls);
    } catch (error) {
      throw worker.endedBy ?? error;
    } finally {
      const isReusable = await worker.clear();
      clearTimeout(deadline);
      signal.removeEventListener("abort", abort);
      if (isReusable) this.#keep(worker);
      else worker.end();
    }
  }

  async #start(): Promise<DocumentWorker> {
    const { DocumentWorker } = await import("./document-worker.ts");
    return new DocumentWorker(this.#limits.workerBytes);
  }

  /** Takes the worker that was used last, so that the others can expire. */
  #takeIdle(): DocumentWorker | undefined {
    const worker = [...this.#idle.keys()].findLast(({ endedBy }) => !endedBy);
    if (!worker) return undefined;
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    return worker;
  }

  #keep(worker: DocumentWorker): void {
    const expiry = setTimeout(() => {
      this.#idle.delete(worker);
      worker.end();
    }, this.#limits.idleMs);
    this.#idle.set(worker, expiry.unref());
  }
}
