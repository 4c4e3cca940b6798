import { ApiError, quote } from "../protocol/errors.ts";
import type { WorkerStatus } from "../turn/observer.ts";
import { type Caller, headersFor, hidingKey } from "./caller.ts";
import { gather } from "./gather.ts";
import type { Pool } from "./pool.ts";

/** An upstream, and its name for a model. */
export interface Target {
  pool: Pool;
  model: string;
}

export interface ListedModel {
  name: string;
  upstream: string;
  /** In tokens, where the engine or the configuration tells it. */
  window: number | undefined;
}

const MAX_SUGGESTIONS = 10;

/** How old what the workers listed may be: for a name that they listed, and for another. */
const KNOWN_NAME_MS = 30_000;
const NEW_NAME_MS = 1000;

/** Says where each public model name leads. Where several upstreams serve one, order counts. */
export class ModelTable {
  readonly pools: Pool[];
  readonly #named = new Map<string, Target[]>();
  /** Those that were given no list of models. */
  readonly #open: Pool[];

  constructor(pools: Pool[]) {
    this.pools = pools;
    this.#open = pools.filter(({ plan }) => !plan.models);
    for (const pool of pools) {
      for (const [name, model] of pool.plan.models ?? []) {
        this.#named.set(name, [...(this.#named.get(name) ?? []), { pool, model }]);
      }
    }
  }

  /** The upstream to use, and then its fallbacks. */
  async targetsOf(name: string): Promise<[Target, ...Target[]]> {
    const [first, ...rest] = this.#named.get(name) ?? (await this.#discover(name));
    if (first) return [first, ...rest];
    throw this.#unknown(name);
  }

  /** A name that the configuration has is found even while every upstream is down. */
  async find(name: string, caller: Caller): Promise<ListedModel | undefined> {
    const target = this.#named.get(name)?.[0] ?? (await this.#listed(caller)).get(name);
    return target && describe(name, target, caller);
  }

  /** It rejects only if every upstream that had to be asked for its names has failed. */
  async list(caller: Caller): Promise<ListedModel[]> {
    const listed = [...(await this.#listed(caller))];
    return Promise.all(listed.map(([name, target]) => describe(name, target, caller)));
  }

  /** A worker that was down before a reload must not be given requests until that is found anew. */
  inherit(former: ModelTable): void {
    const known = new Map(
      former.pools.flatMap(({ workers }) => workers.map((each) => [each.id, each])),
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

  /** Each public name, with the upstream that is preferred for it. */
  async #listed(caller: Caller): Promise<Map<string, Target>> {
    const listed = new Map<string, Target>();
    for (const [name, [first]] of this.#named) if (first) listed.set(name, first);

    const asked = this.#open.map(async (pool) => {
      const names = await hidingKey(caller, pool.listModels(headersFor(pool, caller)));
      return names.map((model) => ({ pool, model }));
    });
    for (const target of await gather(asked)) {
      if (!listed.has(target.model)) listed.set(target.model, target);
    }
    return listed;
  }

  async #discover(model: string): Promise<Target[]> {
    const open = this.#open;
    if (open.length === 1) return open.map((pool) => ({ pool, model }));

    const isKnown = open.some((pool) => pool.lists(model));
    const asked = Promise.all(
      open.map((pool) => pool.discover(isKnown ? KNOWN_NAME_MS : NEW_NAME_MS)),
    );
    if (!isKnown) await asked;
    return open.filter((pool) => pool.lists(model)).map((pool) => ({ pool, model }));
  }

  #unknown(name: string): ApiError {
    const silent = this.#open.find(({ workers }) => workers.every(({ models }) => !models));
    if (silent) {
      return new ApiError(
        "noneHealthy",
        `No upstream that answers serves ${quote(name)}, and upstream '${silent.plan.name}' has ` +
          "not listed its models. Check that it is running, or give it a list of 'models'.",
        { param: "model" },
      );
    }

    const discovered = this.#open.flatMap(({ workers }) =>
      workers.flatMap(({ models }) => [...(models ?? [])]),
    );
    const known = [...new Set([...this.#named.keys(), ...discovered])];
    const names = known.slice(0, MAX_SUGGESTIONS).map((each) => quote(each));
    const more = known.length > MAX_SUGGESTIONS ? ", or another from /v1/models" : "";
    return new ApiError(
      "modelNotFound",
      `The model ${quote(name)} is not served here. Use ${names.join(", ")}${more}.`,
      { param: "model" },
    );
  }
}

async function describe(name: string, { pool, model }: Target, caller: Caller) {
  const window = await pool.windowOf(model, headersFor(pool, caller));
  return { name, upstream: pool.plan.name, window };
}
