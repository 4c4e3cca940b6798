import { setTimeout as pause } from "node:timers/promises";
import { type Trouble, WorkerFault } from "../backends/failures/worker-fault.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Forwarded } from "../turn/backend.ts";
import type { Itinerary, Journey, Route } from "../turn/itinerary.ts";
import { type Affinity, affinityOfTurn } from "./affinity.ts";
import { type Caller, headersFor, hidingKey, withoutKey } from "./caller.ts";
import type { Target } from "./model-table.ts";
import type { Failover } from "./settings.ts";
import type { Worker } from "./worker.ts";

export interface DispatchWatcher {
  attemptFailed(upstream: string, worker: Worker, fault: WorkerFault): void;
}

export interface Circumstances {
  caller: Caller;
  signal: AbortSignal;
  failover: Failover;
  watcher: DispatchWatcher;
}

export interface Errand<Result> {
  /** Worked out only when there is a choice of workers. */
  affinity(): Affinity;
  attempt(worker: Worker, route: Route, headers: Forwarded): Promise<Result>;
  mayRetry(): boolean;
}

/** A target, and how this request has fared there. */
interface Leg extends Target {
  route: Route;
  workers?: Worker[];
  retriesLeft: number;
  /** When the upstream asked to be tried again, by `performance.now()`. */
  notBefore: number;
}

const FIRST_BACKOFF_MS = 100;

/** A worker that is down may be back. It is asked before a 503, but not for every request. */
const RECHECK_MS = 250;

/**
 * One request's way through the workers. It tries each worker that is up, in the order of the
 * upstreams. Only then does it wait, and try those again that have failed.
 */
export class Dispatch implements Itinerary {
  route: Route;
  /** That of the latest attempt. */
  worker: Worker | undefined;
  readonly #legs: Leg[];
  readonly #circumstances: Circumstances;
  readonly #tried = new Map<Worker, Trouble>();
  #fault: ApiError | undefined;
  #waitedMs = 0;
  #waits = 0;

  constructor([first, ...fallbacks]: [Target, ...Target[]], circumstances: Circumstances) {
    const { retries } = circumstances.failover;
    const legOf = ({ pool, model }: Target): Leg => {
      return { pool, model, route: pool.routeTo(model), retriesLeft: retries, notBefore: 0 };
    };
    const preferred = legOf(first);
    this.#legs = [preferred, ...fallbacks.map(legOf)];
    this.#circumstances = circumstances;
    this.route = preferred.route;
  }

  travel<Result>(journey: Journey<Result>): Promise<Result> {
    return this.run({
      affinity: () => affinityOfTurn(journey),
      mayRetry: journey.mayRetry,
      attempt: ({ id, connection }, route, headers) =>
        journey.attempt({
          route,
          workerId: id,
          generate: (call, reply) => connection.backend.generate({ ...call, headers }, reply),
          countTokens: async (call) => connection.backend.countTokens?.({ ...call, headers }),
        }),
    });
  }

  run<Result>(errand: Errand<Result>): Promise<Result> {
    this.#beginAfresh();
    return hidingKey(this.#circumstances.caller, this.#run(errand));
  }

  async #run<Result>(errand: Errand<Result>): Promise<Result> {
    const { caller, signal } = this.#circumstances;

    for (;;) {
      const [leg, workers] = (await this.#untried()) ?? (await this.#lastResort());
      const worker = leg.pool.policy.pick(workers, errand.affinity);
      this.route = leg.route;
      this.worker = worker;

      try {
        return await worker.carry(() =>
          errand.attempt(worker, leg.route, headersFor(leg.pool, caller)),
        );
      } catch (error) {
        if (signal.aborted || !(error instanceof ApiError)) throw error;
        if (!this.#noteFailure(error, leg, worker) || !errand.mayRetry()) throw error;
      }
    }
  }

  /** A turn may call its model more than once, and each call has its own retries. */
  #beginAfresh(): void {
    for (const leg of this.#legs) leg.retriesLeft = this.#circumstances.failover.retries;
    this.#tried.clear();
    this.#fault = undefined;
    this.#waitedMs = 0;
    this.#waits = 0;
  }

  /** Returns whether another attempt could do better. */
  #noteFailure(error: ApiError, leg: Leg, worker: Worker): boolean {
    if (!(error instanceof WorkerFault)) {
      const isFallback = leg !== this.#legs[0];
      // A fallback's refusal must not make the client give up on what the first may yet serve.
      if (!isFallback || error.status >= 500) this.#fault = error;
      this.#fault ??= error;
      leg.retriesLeft = -1;
      return isFallback || error.kind === "modelNotFound" || error.kind === "upstreamFailed";
    }

    const isRepeat = this.#tried.has(worker);
    this.#fault = error;
    this.#tried.set(worker, error.trouble);
    this.#circumstances.watcher.attemptFailed(leg.route.name, worker, error);
    // One request that an engine cannot digest counts once against it.
    if (!isRepeat)
      worker.failed(error.trouble, withoutKey(this.#circumstances.caller, error.message));
    // However many workers have died, finding that out costs the request nothing.
    if (error.trouble !== "unreachable") leg.retriesLeft--;
    leg.notBefore = performance.now() + delayOf(error.retryAfter);
    return true;
  }

  async #untried(): Promise<[Leg, Worker[]] | undefined> {
    for (const leg of this.#legs) {
      if (leg.retriesLeft < 0) continue;
      leg.workers ??= await leg.pool.workersFor(leg.model);
      const workers = leg.workers.filter((each) => each.isAvailable && !this.#tried.has(each));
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
      // A worker that let a time-out pass would only double the wait.
      const usable =
        leg.workers?.filter(
          (each) => each.state !== "down" && this.#tried.get(each) !== "silent",
        ) ?? [];
      if (leg.retriesLeft < 0 || usable.length === 0) continue;

      const untried = usable.filter((each) => !this.#tried.has(each));
      if (untried.length > 0) return [leg, untried];
      if (this.#waits >= this.#circumstances.failover.retries || !(await this.#backOff(leg)))
        continue;

      const reachable = usable.filter(({ answers }) => answers);
      return [leg, reachable.length > 0 ? reachable : usable];
    }
    throw this.#fault ?? this.#noneHealthy(all);
  }

  /** Returns false, at once, if the wait would be longer than a request may spend on waits. */
  async #backOff({ notBefore }: Leg): Promise<boolean> {
    const { failover, signal } = this.#circumstances;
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
    const retryAfter = String(Math.ceil(this.#circumstances.failover.health_interval));
    return new ApiError("noneHealthy", `No worker is healthy. ${worker?.complaint}`, {
      retryAfter,
    });
  }
}

/** `Retry-After` is a number of seconds, or a date. */
function delayOf(retryAfter = ""): number {
  const delay = /^[\d.]+$/.test(retryAfter)
    ? Number(retryAfter) * 1000
    : Date.parse(retryAfter) - Date.now();
  return Math.max(delay, 0) || 0;
}
