import { setTimeout as pause } from "node:timers/promises";
import { type FailureKind, WorkerError } from "../backends/failures/worker-error.ts";
import type { WorkerConnection } from "../backends/protocol-definition.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Attempt, Failover, FailoverTask, Route } from "../turn/failover.ts";
import type { Observe } from "../turn/observer.ts";
import { affinityOf } from "./affinity.ts";
import { type Caller, headersFor, redactingErrors, redactKey } from "./caller.ts";
import type { ModelTarget } from "./model-table.ts";
import type { FailoverSettings } from "./settings.ts";
import type { Worker } from "./worker.ts";

interface FailoverOptions {
  caller: Caller;
  signal: AbortSignal;
  failover: FailoverSettings;
  observe: Observe;
}

/** An attempt with the worker's HTTP client, for requests that are relayed as they are. */
export interface WorkerAttempt extends Attempt {
  http: WorkerConnection["http"];
}

/** One upstream that a request may use, with the request's retry state there. */
interface TargetState extends ModelTarget {
  route: Route;
  workers?: Worker[];
  retriesLeft: number;
  /**
   * The earliest time for a retry that the upstream asked for, on the `performance.now()` clock.
   */
  notBefore: number;
}

/**
 * The failures that are not retried on one worker, as that would only repeat the wait or answer.
 */
const NOT_RETRIED = new Set<FailureKind | undefined>(["silent", "unpaid", "too_large", "unfit"]);

const FIRST_BACKOFF_MS = 100;

/** When all workers are down, they are checked again before a 503, but at most this often. */
const RECHECK_MS = 250;

/**
 * Fails one request over between workers. It first tries each available worker, in the order of the
 * upstreams. Only then does it back off and retry the workers that have failed.
 */
export class WorkerFailover implements Failover {
  route: Route;
  /** The worker of the latest attempt. */
  worker: Worker | undefined;
  readonly #targets: TargetState[];
  readonly #options: FailoverOptions;
  readonly #tried = new Map<Worker, FailureKind>();
  #error: ApiError | undefined;
  #waitedMs = 0;
  #waits = 0;

  constructor([first, ...fallbacks]: [ModelTarget, ...ModelTarget[]], options: FailoverOptions) {
    const { retries } = options.failover;
    const stateOf = ({ pool, model }: ModelTarget): TargetState => {
      return { pool, model, route: pool.routeTo(model), retriesLeft: retries, notBefore: 0 };
    };
    const preferred = stateOf(first);
    this.#targets = [preferred, ...fallbacks.map(stateOf)];
    this.#options = options;
    this.route = preferred.route;
  }

  run<Result>(task: FailoverTask<Result, WorkerAttempt>): Promise<Result> {
    this.#reset();
    return redactingErrors(this.#options.caller, this.#run(task));
  }

  async #run<Result>(task: FailoverTask<Result, WorkerAttempt>): Promise<Result> {
    const { caller, signal } = this.#options;

    for (;;) {
      const [target, workers] = (await this.#pickUntried()) ?? (await this.#pickForRetry());
      const worker = target.pool.policy.pick(workers, () =>
        affinityOf(task.prompt, caller.sessionId),
      );
      this.route = target.route;
      this.worker = worker;

      // Without another worker to fail over to, an attempt may as well wait for its own timeout.
      const hasAlternative = this.#targets.length > 1 || target.pool.workers.length > 1;
      const workerDied = new AbortController();
      let hasOutput = false;
      const attempt: WorkerAttempt = {
        backend: worker.connection.backend,
        http: worker.connection.http,
        worker,
        route: target.route,
        headers: headersFor(target.pool, caller),
        abortIfWorkerDies: (own) =>
          hasAlternative ? AbortSignal.any([own, workerDied.signal]) : own,
        outputStarted() {
          hasOutput = true;
          worker.waiting.delete(workerDied);
        },
      };

      if (hasAlternative) worker.waiting.add(workerDied);
      try {
        // A worker that cannot generate may still count tokens, so a count must not close its
        // breaker.
        const work = () => task.attempt(attempt);
        return await (task.onlyCounts ? work() : worker.track(work));
      } catch (error) {
        if (signal.aborted || !(error instanceof ApiError)) throw error;
        const mayRetry =
          error instanceof WorkerError
            ? this.#recordFailure(error, target, worker, hasOutput)
            : this.#recordRefusal(error, target);
        if (!mayRetry || !task.canRetry()) throw error;
      } finally {
        worker.waiting.delete(workerDied);
      }
    }
  }

  /** Resets the retry state. A turn may call its model several times, each with its own retries. */
  #reset(): void {
    for (const target of this.#targets) target.retriesLeft = this.#options.failover.retries;
    this.#tried.clear();
    this.#error = undefined;
    this.#waitedMs = 0;
    this.#waits = 0;
  }

  /**
   * Records that an upstream refused the request. Returns whether another attempt could succeed.
   */
  #recordRefusal(error: ApiError, target: TargetState): boolean {
    this.#keepError(error, target);
    target.retriesLeft = -1;
    return target !== this.#targets[0] || error.kind === "upstreamFailed";
  }

  /** Records that a worker failed. Returns whether another attempt could succeed. */
  #recordFailure(
    failure: WorkerError,
    target: TargetState,
    worker: Worker,
    hadOutput: boolean,
  ): boolean {
    const { caller, observe } = this.#options;
    const kind = failure.failureKind;
    observe({
      type: "attempt_failed",
      upstream: target.route.name,
      worker: worker.label,
      kind,
    });
    // A request counts once against a worker, and not at all for naming a model that it lacks.
    if (!this.#tried.has(worker) && failure.kind !== "modelNotFound") {
      worker.failed(kind, caller.tenant, redactKey(caller, failure.message));
    }
    this.#tried.set(worker, kind);
    this.#keepError(failure, target);

    // A dead worker uses up no retry, so a request survives any number of them.
    const hasDied = kind === "unreachable" || (kind === "dropped" && !hadOutput);
    if (!hasDied) target.retriesLeft--;
    target.notBefore = performance.now() + failure.retryMs;
    return true;
  }

  /**
   * Chooses the error to report if every attempt fails. A later 4xx must not hide an earlier error,
   * or the client would give up on a request that the first worker may yet serve.
   */
  #keepError(error: ApiError, target: TargetState): void {
    const isOwnRefusal = target === this.#targets[0] && !(error instanceof WorkerError);
    if (isOwnRefusal || error.status >= 429 || !this.#error) this.#error = error;
  }

  async #pickUntried(): Promise<[TargetState, Worker[]] | undefined> {
    const { tenant } = this.#options.caller;
    for (const target of this.#targets) {
      if (target.retriesLeft < 0) continue;
      target.workers ??= await target.pool.workersFor(target.model);
      const workers = target.workers.filter(
        (each) => each.isAvailableTo(tenant) && !this.#tried.has(each),
      );
      if (workers.length > 0) return [target, workers];
    }
    return undefined;
  }

  /** Picks among the failing and the already tried workers, or throws if none is worth a try. */
  async #pickForRetry(): Promise<[TargetState, Worker[]]> {
    const all = this.#targets.flatMap(({ workers }) => workers ?? []);
    if (!this.#error && all.every(({ state }) => state === "down")) {
      await Promise.all(all.map((worker) => worker.check(RECHECK_MS)));
    }

    for (const target of this.#targets) {
      const usable = (target.workers ?? []).filter(
        (each) => each.state !== "down" && !NOT_RETRIED.has(this.#tried.get(each)),
      );
      if (target.retriesLeft < 0 || usable.length === 0) continue;

      const untried = usable.filter((each) => !this.#tried.has(each));
      if (untried.length > 0) return [target, untried];
      if (this.#waits >= this.#options.failover.retries || !(await this.#backOff(target))) continue;

      const reachable = usable.filter(({ isResponsive }) => isResponsive);
      return [target, reachable.length > 0 ? reachable : usable];
    }
    throw this.#error ?? this.#noneHealthy(all);
  }

  /** Waits before a retry. Returns false at once if the request's waits would exceed `max_wait`. */
  async #backOff({ notBefore }: TargetState): Promise<boolean> {
    const { failover, signal } = this.#options;
    // The jitter keeps the requests that failed together from coming back together.
    const backoff = FIRST_BACKOFF_MS * 2 ** this.#waits * (0.5 + Math.random());
    const waitMs = Math.max(0, notBefore - performance.now()) + backoff;
    if (this.#waitedMs + waitMs > failover.max_wait * 1000) return false;

    this.#waits++;
    this.#waitedMs += waitMs;
    await pause(waitMs, undefined, { signal });
    return true;
  }

  #noneHealthy([worker]: Worker[]): ApiError {
    const retryAfter = String(Math.ceil(this.#options.failover.health_interval));
    return new ApiError("noneHealthy", `No worker is healthy. ${worker?.lastError}`, {
      retryAfter,
    });
  }
}
