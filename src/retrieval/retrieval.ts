import { messageOf } from "../protocol/errors.ts";
import type { Caller } from "../routing/caller.ts";
import type { FileSearch } from "../turn/file-search.ts";
import type { MemoryAccount } from "../turn/memory.ts";
import { Ingestion, type IngestionDependencies } from "./ingestion.ts";
import { searchStores } from "./search.ts";
import { Vectors, type VectorsDependencies } from "./vectors.ts";
import { WorkQueue, type WorkSource } from "./work-queue.ts";

/** A deletion is answered once it is erased, or after this long. The background does the rest. */
const ERASE_WAIT_MS = 1000;

export type RetrievalDependencies = IngestionDependencies & VectorsDependencies;

/** Searches vector stores, and does their work between requests: indexing, embedding and erasing. */
export class Retrieval {
  readonly #dependencies: RetrievalDependencies;
  readonly #vectors: Vectors | undefined;
  readonly #ingestion: WorkQueue;
  readonly #erasure: WorkQueue;
  readonly #embedding: WorkQueue | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** Why search is by keyword alone, until the log has said so. */
  #notice: string | undefined;

  private constructor(dependencies: RetrievalDependencies, vectors?: Vectors) {
    const { log } = dependencies;
    this.#dependencies = dependencies;
    this.#vectors = vectors;
    this.#ingestion = new WorkQueue(new Ingestion(dependencies, vectors), log);
    this.#erasure = new WorkQueue(erasure(dependencies), log);
    this.#embedding = vectors && new WorkQueue(vectors, log);
  }

  static async open(
    model: string | undefined,
    dependencies: RetrievalDependencies,
  ): Promise<Retrieval> {
    const { files, log } = dependencies;
    await files.dropDeadUploads();
    if (model === undefined) {
      const retrieval = new Retrieval(dependencies);
      retrieval.#notice =
        "File search is by keyword alone, because file_search.embedding_model is not set.";
      return retrieval;
    }

    try {
      await files.enableVectors();
      return new Retrieval(dependencies, new Vectors(model, dependencies));
    } catch (error) {
      log.warn(`File search is by keyword alone, because ${messageOf(error)}.`);
      return new Retrieval(dependencies);
    }
  }

  /** Begins to poll for the work that other replicas, a crash or the clock have left. */
  start(): void {
    const wake = () => {
      for (const queue of this.#queues) queue?.wake();
    };
    wake();
    this.#timer = setInterval(wake, this.#dependencies.pollMs).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.all(this.#queues.map((queue) => queue?.stop()));
  }

  get #queues() {
    return [this.#ingestion, this.#erasure, this.#embedding];
  }

  /** Adds files to a store through `attach`, and has them indexed without waiting for a poll. */
  async ingest<Result>(caller: Caller, attach: () => Promise<Result>): Promise<Result> {
    this.#noteUse(caller);
    return attach().finally(() => this.#ingestion.wake());
  }

  /** Erases what a tenant has just deleted. It never rejects, since the deletion itself is committed. */
  async erase(tenant: string): Promise<void> {
    const files = this.#dependencies.files.forTenant(tenant);
    const deadline = performance.now() + ERASE_WAIT_MS;
    while (await files.eraseBatch().catch(() => false)) {
      if (performance.now() > deadline) return this.#erasure.wake();
    }
  }

  searchFor(caller: Caller, memory: MemoryAccount): FileSearch {
    const { files, observe } = this.#dependencies;
    const own = () => files.forTenant(caller.tenant, memory);

    return {
      findStores: async (ids) =>
        new Map((await own().findStores(ids)).map((each) => [each.id, each])),
      search: async (request, signal) => {
        this.#noteUse(caller);
        const start = performance.now();
        const { results, usedVectors } = await searchStores(own(), request, signal, (queries) =>
          this.#vectors?.embedQueries(queries, caller, { signal, memory }),
        );
        observe({
          type: "files_searched",
          usedVectors,
          seconds: (performance.now() - start) / 1000,
        });
        return results;
      },
    };
  }

  /** A server that nobody uses for file search says nothing of it. */
  #noteUse(caller: Caller): void {
    this.#vectors?.rememberKey(caller);
    if (this.#notice) this.#dependencies.log.info(this.#notice);
    this.#notice = undefined;
  }
}

function erasure({ files }: Pick<RetrievalDependencies, "files">): WorkSource {
  return {
    name: "Erasing deleted files",
    maxJobs: 1,
    maxJobsPerTenant: 1,
    nextTenant: (after) => files.nextToErase(after),
    claim: async (tenant) => async () => void (await files.forTenant(tenant).eraseBatch()),
  };
}
