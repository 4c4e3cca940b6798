import { ApiError, quote } from "../protocol/errors.ts";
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

  /** Asks the workers only about a name that the configuration does not have. */
  async find(name: string, caller: Caller): Promise<ListedModel | undefined> {
    const upstream = this.#named.get(name)?.[0]?.pool.plan.name;
    if (upstream) return { name, upstream };
    return (await this.list(caller)).find((model) => model.name === name);
  }

  /** It rejects only if every upstream that had to be asked has failed. */
  async list(caller: Caller): Promise<ListedModel[]> {
    const listed = new Map<string, string>();
    for (const [name, [first]] of this.#named) listed.set(name, first?.pool.plan.name ?? "");

    const asked = this.#open.map(async (pool) => {
      const names = await hidingKey(caller, pool.listModels(headersFor(pool, caller)));
      return names.map((name) => [name, pool.plan.name] as const);
    });
    for (const [name, upstream] of await gather(asked)) {
      if (!listed.has(name)) listed.set(name, upstream);
    }
    return [...listed].map(([name, upstream]) => ({ name, upstream }));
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

  async close(): Promise<void> {
    await Promise.all(this.pools.map((pool) => pool.close()));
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
