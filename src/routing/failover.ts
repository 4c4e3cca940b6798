import { setTimeout as pause } from "node:timers/promises";
import { type FailureKind, WorkerFault } from "../backends/failures/worker-fault.ts";
import type { Connection } from "../backends/registry.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Attempt, Failover, FailoverTask, Route } from "../turn/failover.ts";
import type { Observe } from "../turn/observer.ts";
import { affinityOf } from "./affinity.ts";
import { type Caller, headersFor, hidingKey, withoutKey } from "./caller.ts";
import type { Target } from "./model-table.ts";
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
  http: Connection["http"];
}

/** A target, and how this request has fared there. */
interface Leg extends Target {
  route: Route;
  workers?: Worker[];
  retriesLeft: number;
  /** When the upstream asked to be tried again, by `performance.now()`. */
  notBefore: number;
}

/** A second try would only double the wait, or get the same answer. */
const NOT_REPEATED = new Set<FailureKind | undefined>(["silent", "unpaid", "too_large", "unfit"]);

const FIRST_BACKOFF_MS = 100;

/** A worker that is down may be back. It is asked before a 503, but not for every request. */
const RECHECK_MS = 250;

/**
 * One request's way through the workers. It tries each worker that is up, in the order of the
 * upstreams. Only then does it wait, and try those again that have failed.
 */
export class WorkerFailover implements Failover {
  route: Route;
  /** That of the latest attempt. */
  worker: Worker | undefined;
  readonly #legs: Leg[];
  readonly #options: FailoverOptions;
  readonly #tried = new Map<Worker, FailureKind>();
  #fault: ApiError | undefined;
  #waitedMs = 0;
  #waits = 0;

  constructor([first, ...fallbacks]: [Target, ...Target[]], options: FailoverOptions) {
    const { retries } = options.failover;
    const legOf = ({ pool, model }: Target): Leg => {
      return { pool, model, route: pool.routeTo(model), retriesLeft: retries, notBefore: 0 };
    };
    const preferred = legOf(first);
    this.#legs = [preferred, ...fallbacks.map(legOf)];
    this.#options = options;
    this.route = preferred.route;
  }

  run<Result>(task: FailoverTask<Result, WorkerAttempt>): Promise<Result> {
    this.#beginAfresh();
    return hidingKey(this.#options.caller, this.#run(task));
  }

  async #run<Result>(task: FailoverTask<Result, WorkerAttempt>): Promise<Result> {
    const { caller, signal } = this.#options;

    for (;;) {
      const [leg, workers] = (await this.#untried()) ?? (await this.#lastResort());
      const worker = leg.pool.policy.pick(workers, () => affinityOf(task.prompt));
      this.route = leg.route;
      this.worker = worker;

      // With nowhere else to go, a request may as well wait for its own time-out.
      const hasElsewhere = this.#legs.length > 1 || leg.pool.workers.length > 1;
      const rescue = new AbortController();
      let hasOutput = false;
      const attempt: WorkerAttempt = {
        backend: worker.connection.backend,
        http: worker.connection.http,
        worker,
        route: leg.route,
        headers: headersFor(leg.pool, caller),
        guard: (own) => (hasElsewhere ? AbortSignal.any([own, rescue.signal]) : own),
        outputStarted() {
          hasOutput = true;
          worker.waiting.delete(rescue);
        },
      };

      if (hasElsewhere) worker.waiting.add(rescue);
      try {
        // A worker that cannot generate may still count, so a count must not close its breaker.
        const work = () => task.attempt(attempt);
        return await (task.onlyCounts ? work() : worker.carry(work));
      } catch (error) {
        if (signal.aborted || !(error instanceof ApiError)) throw error;
        const mayGoOn =
          error instanceof WorkerFault
            ? this.#noteFault(error, leg, worker, hasOutput)
            : this.#noteRefusal(error, leg);
        if (!mayGoOn || !task.canRetry()) throw error;
      } finally {
        worker.waiting.delete(rescue);
      }
    }
  }

  /** A turn may call its model more than once, and each call has its own retries. */
  #beginAfresh(): void {
    for (const leg of this.#legs) leg.retriesLeft = this.#options.failover.retries;
    this.#tried.clear();
    this.#fault = undefined;
    this.#waitedMs = 0;
    this.#waits = 0;
  }

  // These two return whether another attempt could do better.

  #noteRefusal(error: ApiError, leg: Leg): boolean {
    this.#remember(error, leg);
    leg.retriesLeft = -1;
    return leg !== this.#legs[0] || error.kind === "upstreamFailed";
  }

  #noteFault(fault: WorkerFault, leg: Leg, worker: Worker, hadOutput: boolean): boolean {
    const { caller, observe } = this.#options;
    const { trouble } = fault;
    observe({
      type: "attempt_failed",
      upstream: leg.route.name,
      worker: worker.label,
      kind: trouble,
    });
    // A request counts once against a worker, and not at all for naming a model that it lacks.
    if (!this.#tried.has(worker) && fault.kind !== "modelNotFound") {
      worker.failed(trouble, caller.tenant, withoutKey(caller, fault.message));
    }
    this.#tried.set(worker, trouble);
    this.#remember(fault, leg);

    // However many workers have died, finding that out costs the request nothing.
    const hasDied = trouble === "unreachable" || (trouble === "dropped" && !hadOutput);
    if (!hasDied) leg.retriesLeft--;
    leg.notBefore = performance.now() + fault.retryMs;
    return true;
  }

  /** A later refusal must not make the client give up on what the first worker may yet serve. */
  #remember(error: ApiError, leg: Leg): void {
    const isOwnRefusal = leg === this.#legs[0] && !(error instanceof WorkerFault);
    if (isOwnRefusal || error.status >= 429 || !this.#fault) this.#fault = error;
  }

  async #untried(): Promise<[Leg, Worker[]] | undefined> {
    const { tenant } = this.#options.caller;
    for (const leg of this.#legs) {
      if (leg.retriesLeft < 0) continue;
      leg.workers ??= await leg.pool.workersFor(leg.model);
      const workers = leg.workers.filter(
        (each) => each.isAvailableTo(tenant) && !this.#tried.has(each),
      );
      if (workers.length > 0) return [leg, workers];
    }
    return undefined;
  }

  async #lastResort(): Promise<[Leg, Worker[]]> {
    const all = this.#legs.flatMap(({ workers }) => workers ?? []);
    if (!this.#fault && all.every(({ state }) => state === "down")) {
      await Promise.all(all.map((worker) => worker.check(RECHECK_MS)));
    }

    for (const leg of this.#legs) {
      const usable = (leg.workers ?? []).filter(
        (each) => each.state !== "down" && !NOT_REPEATED.has(this.#tried.get(each)),
      );
      if (leg.retriesLeft < 0 || usable.length === 0) continue;

      const untried = usable.filter((each) => !this.#tried.has(each));
      if (untried.length > 0) return [leg, untried];
      if (this.#waits >= this.#options.failover.retries || !(await this.#backOff(leg))) continue;

      const reachable = usable.filter(({ answers }) => answers);
      return [leg, reachable.length > 0 ? reachable : usable];
    }
    throw this.#fault ?? this.#noneHealthy(all);
  }

  /** Returns false, at once, if the wait would be longer than a request may spend on waits. */
  async #backOff({ notBefore }: Leg): Promise<boolean> {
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
    return new ApiError("noneHealthy", `No worker is healthy. ${worker?.complaint}`, {
      retryAfter,
    });
  }
}
