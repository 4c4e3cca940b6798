import { setTimeout as pause } from "node:timers/promises";
import type { WorkerConnection } from "../backends/protocol-definition.ts";
import type { ForwardedHeaders } from "../turn/backend.ts";
import type { Route } from "../turn/failover.ts";
import type { Observe, WorkerStatus } from "../turn/observer.ts";
import type { ReplyRules } from "../turn/reply-rules.ts";
import { createPolicy, type Policy } from "./policies/policy.ts";
import type { ChatCompletionsMode, FailoverSettings, PolicyName } from "./settings.ts";
import { Worker } from "./worker.ts";

export interface PoolOptions {
  name: string;
  /** Identifies this upstream and its credential, and stays the same across restarts. */
  identity: string;
  policy: PolicyName;
  rules: ReplyRules;
  chatCompletions: ChatCompletionsMode;
  /** Maps public model names to the upstream's own. If absent, the workers are asked for theirs. */
  models?: Map<string, string>;
  /** The header that carries each client's own key, if this upstream is to receive it. */
  clientKeyHeader?: string;
  /** The connection to each worker, by the worker's label. */
  connections: Map<string, WorkerConnection>;
}

/** How long a request waits for the workers' model lists or context windows. */
const DISCOVERY_WAIT_MS = 2000;

/** An upstream's workers: their health, the models that they list, and the choice among them. */
export class Pool {
  readonly plan: PoolOptions;
  readonly workers: Worker[];
  readonly policy: Policy;
  readonly #timer: NodeJS.Timeout;
  #discovery: { done: Promise<unknown>; at: number } | undefined;
  #isClosed = false;

  constructor(plan: PoolOptions, failover: FailoverSettings, observe: Observe) {
    const onChange = (worker: Worker) => {
      if (!this.#isClosed) observe({ type: "worker_changed", worker: this.statusOf(worker) });
    };
    this.plan = plan;
    this.policy = createPolicy(plan.policy);
    this.workers = [...plan.connections].map(
      ([label, connection]) => new Worker(label, connection, failover, onChange),
    );

    this.#timer = setInterval(() => this.#poll(), failover.health_interval * 1000).unref();
    this.#poll();
  }

  statusOf({ id, label, state, lastError, load }: Worker): WorkerStatus {
    return { id, label, upstream: this.plan.name, state, lastError, load };
  }

  routeTo(model: string): Route {
    const { name, identity, rules } = this.plan;
    const capabilities = this.workers[0]?.connection.backend.capabilities;
    if (!capabilities) throw new Error("An upstream has at least one worker");
    return { name, model, origin: `${identity}/${model}`, capabilities, rules };
  }

  lists(model: string): boolean {
    return this.workers.some(({ models }) => models?.has(model));
  }

  /**
   * Returns the workers that may serve a model. If none lists it, all of them qualify, because many
   * engines accept any model name.
   */
  async workersFor(model: string): Promise<Worker[]> {
    if (this.workers.length === 1) return this.workers;
    await this.discover(Number.POSITIVE_INFINITY);
    if (!this.lists(model)) return this.workers;
    return this.workers.filter(({ models }) => models?.has(model) ?? true);
  }

  /** Asks the workers for their models, unless that began within `maxAgeMs`. It never rejects. */
  async discover(maxAgeMs: number): Promise<void> {
    const at = performance.now();
    if (!this.#discovery || at - this.#discovery.at > maxAgeMs) {
      const requests = Promise.allSettled(this.workers.map((worker) => worker.refreshModels()));
      this.#discovery = {
        at,
        done: Promise.race([requests, pause(DISCOVERY_WAIT_MS, 0, { ref: false })]),
      };
    }
    await this.#discovery.done;
  }

  /** Fetches the models that the workers list now. Rejects only if none of them answers. */
  async listModels(headers: ForwardedHeaders): Promise<string[]> {
    const answering = this.workers.filter(({ isResponsive }) => isResponsive);
    const workers = answering.length > 0 ? answering : this.workers;
    return gather(workers.map(({ connection }) => connection.backend.listModels(headers)));
  }

  /** Returns the smallest context window among a model's workers, as a request may go to any. */
  async windowOf(model: string, headers: ForwardedHeaders): Promise<number | undefined> {
    const serving = this.workers.filter(
      ({ isResponsive, models }) => isResponsive && (models?.has(model) || !this.lists(model)),
    );
    const requests = serving.map(({ connection }) => connection.backend.windowOf?.(model, headers));
    const reported = await Promise.race([
      Promise.all(requests),
      pause(DISCOVERY_WAIT_MS, undefined, { ref: false }),
    ]);
    const windows = reported?.filter((window) => window !== undefined) ?? [];
    return windows.length > 0 ? Math.min(...windows) : undefined;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#timer);
    await Promise.all(this.workers.map(({ connection }) => connection.backend.close()));
  }

  /**
   * Checks the workers' health and refreshes their models. A pool's only worker, such as a
   * provider, is checked only while it is failing or keeps a request waiting.
   */
  #poll(): void {
    const hasChoice = this.workers.length > 1;
    for (const worker of this.workers) {
      if (hasChoice || !worker.isResponsive || worker.waiting.size > 0) void worker.check();
    }
    if (!hasChoice) return;

    // Requests wait only for the first discovery, so that a slow worker cannot delay them later.
    if (!this.#discovery) {
      void this.discover(0);
      return;
    }
    for (const worker of this.workers) {
      if (worker.isResponsive) worker.refreshModels().catch(() => {});
    }
  }
}

/** How long `gather` waits for the remaining lists once the first has arrived. */
const STRAGGLER_MS = 2000;

/** Concatenates the lists that arrive in time, in their order. Rejects only if all of them fail. */
export async function gather<Value>(requests: Promise<Value[]>[]): Promise<Value[]> {
  if (requests.length === 0) return [];
  await Promise.any(requests).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));

  const late = pause(STRAGGLER_MS, [], { ref: false });
  const lists = await Promise.all(
    requests.map((list) => Promise.race([list.catch(() => []), late])),
  );
  return lists.flat();
}
