import { setTimeout as pause } from "node:timers/promises";
import type { Connection } from "../backends/registry.ts";
import type { ForwardedHeaders } from "../turn/backend.ts";
import type { Route } from "../turn/failover.ts";
import type { Observe, WorkerStatus } from "../turn/observer.ts";
import { gather } from "./gather.ts";
import { createPolicy, type Policy } from "./policies/policy.ts";
import type { FailoverSettings, PolicyName } from "./settings.ts";
import { Worker } from "./worker.ts";

export interface PoolPlan {
  name: string;
  /** Tells this upstream and credential from every other, and stays the same across restarts. */
  identity: string;
  policy: PolicyName;
  /** Public names, each with the upstream's own. Without them, its workers are asked. */
  models?: Map<string, string>;
  /** The header in which it takes each client's own key, if it is to get that. */
  clientKeyHeader?: string;
  /** By each worker's label. */
  connections: Map<string, Connection>;
}

/** How long a request waits to hear what the workers serve, when one of them is slow to say. */
const DISCOVERY_WAIT_MS = 2000;

/** An upstream's workers: their health, the models that they list, and the choice among them. */
export class Pool {
  readonly plan: PoolPlan;
  readonly workers: Worker[];
  readonly policy: Policy;
  readonly #timer: NodeJS.Timeout;
  #discovery: { done: Promise<unknown>; at: number } | undefined;
  #isClosed = false;

  constructor(plan: PoolPlan, failover: FailoverSettings, observe: Observe) {
    const changed = (worker: Worker) => {
      if (!this.#isClosed) observe({ type: "worker_changed", worker: this.statusOf(worker) });
    };
    this.plan = plan;
    this.policy = createPolicy(plan.policy);
    this.workers = [...plan.connections].map(
      ([label, connection]) => new Worker(label, connection, failover, changed),
    );

    this.#timer = setInterval(() => this.#watch(), failover.health_interval * 1000).unref();
    this.#watch();
  }

  statusOf({ id, label, state, complaint, load }: Worker): WorkerStatus {
    return { id, label, upstream: this.plan.name, state, lastError: complaint, load };
  }

  routeTo(model: string): Route {
    const { name, identity } = this.plan;
    const capabilities = this.workers[0]?.connection.backend.capabilities;
    if (!capabilities) throw new Error("An upstream has at least one worker");
    return { name, model, origin: `${identity}/${model}`, capabilities };
  }

  lists(model: string): boolean {
    return this.workers.some(({ models }) => models?.has(model));
  }

  /** Many engines answer to any name, so a model that no worker lists may go to each of them. */
  async workersFor(model: string): Promise<Worker[]> {
    if (this.workers.length === 1) return this.workers;
    await this.discover(Number.POSITIVE_INFINITY);
    if (!this.lists(model)) return this.workers;
    return this.workers.filter(({ models }) => models?.has(model) ?? true);
  }

  /** Asks the workers for their models, unless that was begun so recently. It never rejects. */
  async discover(maxAgeMs: number): Promise<void> {
    const at = performance.now();
    if (!this.#discovery || at - this.#discovery.at > maxAgeMs) {
      const asked = Promise.allSettled(this.workers.map((worker) => worker.refreshModels()));
      this.#discovery = {
        at,
        done: Promise.race([asked, pause(DISCOVERY_WAIT_MS, 0, { ref: false })]),
      };
    }
    await this.#discovery.done;
  }

  /** What the workers list now. It rejects only if none of them answers. */
  async listModels(headers: ForwardedHeaders): Promise<string[]> {
    const answering = this.workers.filter(({ answers }) => answers);
    const asked = answering.length > 0 ? answering : this.workers;
    return gather(asked.map(({ connection }) => connection.backend.listModels(headers)));
  }

  /** The smallest window of the workers that serve a model, since a request may go to any of them. */
  async windowOf(model: string, headers: ForwardedHeaders): Promise<number | undefined> {
    const serving = this.workers.filter(
      ({ answers, models }) => answers && (models?.has(model) || !this.lists(model)),
    );
    const asked = serving.map(({ connection }) => connection.backend.windowOf?.(model, headers));
    const told = await Promise.race([
      Promise.all(asked),
      pause(DISCOVERY_WAIT_MS, undefined, { ref: false }),
    ]);
    const windows = told?.filter((window) => window !== undefined) ?? [];
    return windows.length > 0 ? Math.min(...windows) : undefined;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#timer);
    await Promise.all(this.workers.map(({ connection }) => connection.backend.close()));
  }

  /** A lone worker, such as a provider, is polled only while it fails or keeps a request waiting. */
  #watch(): void {
    const hasChoice = this.workers.length > 1;
    for (const worker of this.workers) {
      if (hasChoice || !worker.answers || worker.waiting.size > 0) void worker.check();
    }
    if (!hasChoice) return;

    // Only the first round is waited for. Later ones must not hold requests up behind a slow worker.
    if (!this.#discovery) {
      void this.discover(0);
      return;
    }
    for (const worker of this.workers) {
      if (worker.answers) worker.refreshModels().catch(() => {});
    }
  }
}
