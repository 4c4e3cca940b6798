import { setImmediate as nextTurn } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { threadFile } from "../../../base/package-root.ts";
import type { JsonCheck, Verdict } from "../verdict.ts";
import type { Assignment } from "./validation-worker.ts";

const MAX_WAIT_MS = 2000;
/** The worker keeps its own time limits. This one is for native work that it cannot interrupt. */
const MAX_RUN_MS = 5000;
const MAX_HEAP_MB = 512;

interface Job extends Assignment {
  /** The time after which the job is no longer started. */
  expires: number;
  resolve(verdicts: Verdict[] | undefined): void;
}

/**
 * The worker thread for checks that are not certainly cheap. It starts on first need, does not
 * keep the process alive while it is idle, and is replaced if it crashes or hangs.
 *
 * Each job first gets a short trial, and trials go before all else. So a hostile check delays an
 * honest one by its trial, and not by its whole time limit.
 */
export class ValidationThread {
  readonly #script: URL;
  readonly #trials = new Set<Job>();
  readonly #longJobs = new Set<Job>();
  #expired = Promise.resolve();
  #worker: Worker | undefined;
  #running: { job: Job; watchdog: NodeJS.Timeout } | undefined;

  constructor(script = threadFile("validation-worker")) {
    this.#script = script;
  }

  /** Resolves to undefined if the checks waited too long, or if the thread failed on them. */
  check(checks: JsonCheck[]): Promise<Verdict[] | undefined> {
    return new Promise((resolve) => {
      const expires = performance.now() + MAX_WAIT_MS;
      this.#trials.add({ checks, isTrial: true, expires, resolve });
      this.#startNext();
    });
  }

  #startNext(): void {
    if (this.#running) return;
    const [job] = this.#trials.size > 0 ? this.#trials : this.#longJobs;
    if (!job) return;
    (job.isTrial ? this.#trials : this.#longJobs).delete(job);

    this.#running = { job, watchdog: setTimeout(() => this.#replaceWorker(), MAX_RUN_MS) };
    try {
      this.#worker ??= this.#startWorker();
      this.#worker.postMessage({ checks: job.checks, isTrial: job.isTrial } satisfies Assignment);
    } catch {
      // The schema is nested too deeply to be copied, or the system has no thread to give.
      setImmediate(() => this.#finish(undefined));
    }
  }

  #startWorker(): Worker {
    const worker = new Worker(this.#script, {
      resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
    });
    worker.on("message", (verdicts: Verdict[] | undefined) => {
      if (worker === this.#worker) this.#finish(verdicts, verdicts === undefined);
    });
    for (const event of ["error", "exit"]) {
      worker.on(event, () => worker === this.#worker && this.#replaceWorker());
    }
    worker.unref();
    return worker;
  }

  #replaceWorker(): void {
    void this.#worker?.terminate();
    this.#worker = undefined;
    this.#finish(undefined);
  }

  #finish(verdicts: Verdict[] | undefined, needsLonger = false): void {
    if (!this.#running) return;
    const { job, watchdog } = this.#running;
    clearTimeout(watchdog);
    this.#running = undefined;

    this.#expireWaiting();
    if (needsLonger) this.#longJobs.add({ ...job, isTrial: false });
    else job.resolve(verdicts);
    this.#startNext();
  }

  /** Each job ends in its own turn of the event loop, since its caller then does some work. */
  #expireWaiting(): void {
    const now = performance.now();
    for (const queue of [this.#trials, this.#longJobs]) {
      for (const job of queue) {
        if (job.expires > now) break;
        queue.delete(job);
        this.#expired = this.#expired.then(() => nextTurn()).then(() => job.resolve(undefined));
      }
    }
  }
}

const shared = new ValidationThread();

export const checkOnThread = (checks: JsonCheck[]) => shared.check(checks);
