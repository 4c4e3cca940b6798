import { ApiError, quote } from "../protocol/errors.ts";
import type { WorkerStatus } from "../turn/observer.ts";
import { type Caller, headersFor, redactingErrors } from "./caller.ts";
import type { Pool } from "./pool.ts";
import { gather } from "./pool.ts";

/** An upstream that serves a model, with the upstream's own name for that model. */
export interface ModelTarget {
  pool: Pool;
  model: string;
}

export interface ListedModel {
  name: string;
  upstream: string;
  /** The context window in tokens, if the engine or the configuration gives it. */
  window: number | undefined;
}

const MAX_SUGGESTIONS = 10;

/** How stale the workers' model lists may be when a request names a model that is on them. */
const KNOWN_NAME_MS = 30_000;
/** How stale the lists may be when a request names a model that is on none of them. */
const NEW_NAME_MS = 1000;

/** Maps each public model name to its upstreams. If several serve one, the first is preferred. */
export class ModelTable {
  readonly pools: Pool[];
  readonly #configured = new Map<string, ModelTarget[]>();
  /** The pools without a configured list of models, whose workers have to be asked. */
  readonly #unconfigured: Pool[];

  constructor(pools: Pool[]) {
    this.pools = pools;
    this.#unconfigured = pools.filter(({ plan }) => !plan.models);
    for (const pool of pools) {
      for (const [name, model] of pool.plan.models ?? []) {
        this.#configured.set(name, [...(this.#configured.get(name) ?? []), { pool, model }]);
      }
    }
  }

  /** Returns the preferred upstream for a model, followed by its fallbacks. */
  async targetsOf(name: string): Promise<[ModelTarget, ...ModelTarget[]]> {
    const [first, ...rest] = this.#configured.get(name) ?? (await this.#discover(name));
    if (first) return [first, ...rest];
    throw this.#unknown(name);
  }

  /** Looks up one model. A configured name is found even while every upstream is down. */
  async find(name: string, caller: Caller): Promise<ListedModel | undefined> {
    const target = this.#configured.get(name)?.[0] ?? (await this.#listed(caller)).get(name);
    return target && describe(name, target, caller);
  }

  /** Lists the models. Rejects only if every upstream that had to be asked for its models fails. */
  async list(caller: Caller): Promise<ListedModel[]> {
    const listed = [...(await this.#listed(caller))];
    return Promise.all(listed.map(([name, target]) => describe(name, target, caller)));
  }

  /** Copies the workers' health across a reload, so that one that was down gets no requests. */
  inherit(previous: ModelTable): void {
    const known = new Map(
      previous.pools.flatMap(({ workers }) => workers.map((each) => [each.id, each])),
    );
    for (const worker of this.pools.flatMap(({ workers }) => workers)) {
      const same = known.get(worker.id);
      if (same) worker.inherit(same);
    }
  }

  listWorkers(): WorkerStatus[] {
    return this.pools.flatMap((pool) => pool.workers.map((worker) => pool.statusOf(worker)));
  }

  async close(): Promise<void> {
    await Promise.all(this.pools.map((pool) => pool.close()));
  }

  /** Returns each public model name with its preferred upstream. */
  async #listed(caller: Caller): Promise<Map<string, ModelTarget>> {
    const listed = new Map<string, ModelTarget>();
    for (const [name, [first]] of this.#configured) if (first) listed.set(name, first);

    const requests = this.#unconfigured.map(async (pool) => {
      const names = await redactingErrors(caller, pool.listModels(headersFor(pool, caller)));
      return names.map((model) => ({ pool, model }));
    });
    for (const target of await gather(requests)) {
      if (!listed.has(target.model)) listed.set(target.model, target);
    }
    return listed;
  }

  async #discover(model: string): Promise<ModelTarget[]> {
    const open = this.#unconfigured;
    if (open.length === 1) return open.map((pool) => ({ pool, model }));

    const isKnown = open.some((pool) => pool.lists(model));
    const requests = Promise.all(
      open.map((pool) => pool.discover(isKnown ? KNOWN_NAME_MS : NEW_NAME_MS)),
    );
    if (!isKnown) await requests;
    return open.filter((pool) => pool.lists(model)).map((pool) => ({ pool, model }));
  }

  #unknown(name: string): ApiError {
    const unlisted = this.#unconfigured.find(({ workers }) =>
      workers.every(({ models }) => !models),
    );
    if (unlisted) {
      return new ApiError(
        "noneHealthy",
        `No upstream that answers serves ${quote(name)}, and upstream '${unlisted.plan.name}' has ` +
          "not listed its models. Check that it is running, or give it a list of 'models'.",
        { param: "model" },
      );
    }

    const discovered = this.#unconfigured.flatMap(({ workers }) =>
      workers.flatMap(({ models }) => [...(models ?? [])]),
    );
    const known = [...new Set([...this.#configured.keys(), ...discovered])];
    const names = known.slice(0, MAX_SUGGESTIONS).map((each) => quote(each));
    const more = known.length > MAX_SUGGESTIONS ? ", or another from /v1/models" : "";
    return new ApiError(
      "modelNotFound",
      `The model ${quote(name)} is not served here. Use ${names.join(", ")}${more}.`,
      { param: "model" },
    );
  }
}

async function describe(name: string, { pool, model }: ModelTarget, caller: Caller) {
  const window = await pool.windowOf(model, headersFor(pool, caller));
  return { name, upstream: pool.plan.name, window };
}
