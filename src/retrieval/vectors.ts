import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { messageOf } from "../protocol/errors.ts";
import type { Caller } from "../routing/caller.ts";
import { ClaimLost, type EmbeddingJob } from "../turn/file-store.ts";
import { type MemoryAccount, whileCounted } from "../turn/memory.ts";
import {
  Embedder,
  type EmbedderDependencies,
  type Embeddings,
  type EmbedOptions,
} from "./embedder.ts";
import type { EmbeddingOptions } from "./embedding-request.ts";
import type { Job, WorkSource } from "./work-queue.ts";

const QUERY_TIMEOUT_MS = 10_000;
const CHUNKS_TIMEOUT_MS = 120_000;

/** After a failure, a tenant's files get no vectors for one poll. That doubles with each further one, up to this. */
const MAX_PAUSE_POLLS = 12;

/** A file that is embedded in the background gives way to other tenants' after this many requests. */
const BATCHES_PER_JOB = 16;

const MAX_TENANTS = 10_000;
const KEY_LIFETIME_MS = 3_600_000;

export interface VectorsDependencies extends EmbedderDependencies {
  log: Pick<Logger, "info" | "warn">;
  pollMs: number;
  openAccount(tenant: string): MemoryAccount;
}

interface Pause {
  until: number;
  failures: number;
  /** The file that failed. Those after it go first, so that it cannot hold them up for ever. */
  position: number;
}

/**
 * Gives queries and chunks their vectors. No failure of the embedding model fails a search or a file:
 * keywords serve alone, and the vectors that are missing are made in the background.
 */
export class Vectors implements WorkSource {
  readonly name = "Embedding";
  readonly maxJobs = 2;
  readonly maxJobsPerTenant = 1;
  readonly #dependencies: VectorsDependencies;
  readonly #embedder: Embedder;
  readonly #pauses = new LRUCache<string, Pause>({ max: MAX_TENANTS });
  /** A provider's key is never stored, so only a replica that has seen it lately can use it. */
  readonly #keys = new LRUCache<string, string>({
    maxSize: 100 * MAX_TENANTS,
    sizeCalculation: (key) => key.length,
    ttl: KEY_LIFETIME_MS,
  });

  constructor(model: string, dependencies: VectorsDependencies) {
    this.#dependencies = dependencies;
    this.#embedder = new Embedder(model, dependencies);
  }

  rememberKey({ tenant, key }: Caller): void {
    if (key) this.#keys.set(tenant, key);
  }

  async embedQueries(
    queries: string[],
    caller: Caller,
    options: EmbeddingOptions,
  ): Promise<Embeddings | undefined> {
    const window = { length: Number.POSITIVE_INFINITY };
    try {
      return await this.#embedder.embed(queries, {
        ...options,
        caller,
        window,
        timeoutMs: QUERY_TIMEOUT_MS,
      });
    } catch (error) {
      options.signal.throwIfAborted();
      this.#report(error, caller.tenant, "This search is by keyword alone");
      return undefined;
    }
  }

  /** Embeds the chunks of a file that is being indexed, unless its tenant's have just failed. */
  async embedFile(tenant: string, job: EmbeddingJob, options: EmbeddingOptions): Promise<void> {
    const caller = this.#callerFor(tenant);
    if (caller)
      await this.#pausingOnFailure(caller, job, options, (all) => this.#embedChunks(job, all));
  }

  async nextTenant(after: string): Promise<string | undefined> {
    if (this.#needsKeys() && this.#keys.size === 0) return undefined;
    return this.#dependencies.files.nextToEmbed(after, this.#embedder.model);
  }

  async claim(tenant: string): Promise<Job | undefined> {
    const { files, openAccount } = this.#dependencies;
    const { model } = this.#embedder;
    const caller = this.#callerFor(tenant);
    if (!caller) return undefined;

    const own = files.forTenant(tenant);
    const failed = this.#pauses.get(tenant)?.position;
    const claimAfter = (position: number) =>
      model ? own.claimEmbedding(model, position) : undefined;
    const job = (failed ? await claimAfter(failed) : undefined) ?? (await claimAfter(0));
    if (model && !job) return undefined;

    // Until the model has answered once, nobody knows which files lack its vectors.
    const work = async (options: EmbedOptions) =>
      job
        ? this.#embedChunks(job, options, BATCHES_PER_JOB)
        : void (await this.#embedder.embed([], options));
    return async (signal) => {
      const memory = openAccount(tenant);
      await whileCounted(memory, () =>
        this.#pausingOnFailure(caller, job, { signal, memory }, work),
      )
        .catch((error) => {
          if (!(error instanceof ClaimLost)) throw error;
        })
        .finally(() => job?.release());
    };
  }

  async #embedChunks(
    job: EmbeddingJob,
    options: EmbedOptions,
    maxBatches = Number.POSITIVE_INFINITY,
  ) {
    let { model } = this.#embedder;
    let after = 0;

    for (let batch = 0; batch < maxBatches; batch++) {
      const chunks = await job.chunksWithout(model, after);
      if (chunks.length === 0) return model ? job.markEmbedded(model) : undefined;

      const embedded = await this.#embedder.embed(
        chunks.map(({ text }) => text),
        options,
      );
      const byChunk = embedded.vectors.map((vector, at) => [chunks[at]?.id ?? 0, vector] as const);
      await job.saveVectors(embedded.model, new Map(byChunk));
      // If the model has changed meanwhile, the background embeds the chunks before these anew.
      if (model && embedded.model !== model) return;
      model = embedded.model;
      after = chunks.at(-1)?.id ?? after;
    }
  }

  async #pausingOnFailure(
    caller: Caller,
    job: EmbeddingJob | undefined,
    options: EmbeddingOptions,
    work: (options: EmbedOptions) => Promise<void>,
  ): Promise<void> {
    const { tenant } = caller;
    const window = { length: Number.POSITIVE_INFINITY };
    try {
      await work({ ...options, caller, window, timeoutMs: CHUNKS_TIMEOUT_MS });
      const pause = this.#pauses.get(tenant);
      if (pause) pause.failures = 0;
    } catch (error) {
      if (options.signal.aborted || error instanceof ClaimLost) throw error;
      const failures = this.#pauses.get(tenant)?.failures ?? 0;
      const until =
        performance.now() + Math.min(2 ** failures, MAX_PAUSE_POLLS) * this.#dependencies.pollMs;
      this.#pauses.set(tenant, { until, failures: failures + 1, position: job?.position ?? 0 });
      this.#report(
        error,
        tenant,
        "Some files are found by keyword alone until their vectors are made",
      );
    }
  }

  /** Undefined while the tenant's embeddings are paused, or need a key that this replica lacks. */
  #callerFor(tenant: string): Caller | undefined {
    const key = this.#keys.get(tenant);
    const isPaused = (this.#pauses.get(tenant)?.until ?? 0) > performance.now();
    return isPaused || (this.#needsKeys() && !key) ? undefined : { tenant, trace: {}, key };
  }

  #needsKeys(): boolean {
    return this.#dependencies.routing().models.pools.some(({ plan }) => plan.clientKeyHeader);
  }

  #report(error: unknown, tenant: string, outcome: string): void {
    const { log, observe } = this.#dependencies;
    observe({ type: "embedding_failed" });
    log.warn({ tenant, error: messageOf(error) }, `${outcome}, because embedding has failed.`);
  }
}
