import type { Logger } from "pino";
import { FairPool } from "../base/fair-pool.ts";
import { DocumentError } from "../documents/document-error.ts";
import { documents } from "../documents/documents.ts";
import { DOCUMENT_LIMITS } from "../documents/limits.ts";
import { ApiError, overloaded } from "../protocol/errors.ts";
import type { IngestionError } from "../protocol/vector-stores.ts";
import {
  type FileStore,
  type IngestionJob,
  PIECE_BYTES,
  type TenantFileStore,
} from "../turn/file-store.ts";
import { type MemoryAccount, whileCounted } from "../turn/memory.ts";
import type { Observe } from "../turn/observer.ts";
import type { Vectors } from "./vectors.ts";
import type { Job, WorkSource } from "./work-queue.ts";

const MAX_ATTEMPTS = 3;

/** What a chunk takes beside its text, which it shares with the file's. */
const BYTES_PER_CHUNK = 128;

export interface IngestionDependencies {
  files: FileStore;
  log: Pick<Logger, "warn">;
  observe: Observe;
  openAccount(tenant: string): MemoryAccount;
  /** The most bytes that a tenant may store, or 0. */
  quotaOf(tenant: string): number;
}

interface ReadOptions {
  tenant: string;
  signal: AbortSignal;
  memory: MemoryAccount;
}

/** The text of a stored file, which stays reserved in the account. */
export async function readFileText(
  files: TenantFileStore,
  file: IngestionJob["file"],
  options: ReadOptions,
) {
  await options.memory.reserve(2 * Math.min(file.bytes, PIECE_BYTES));
  return documents.readText({ filename: file.filename, bytes: files.readPieces(file) }, options);
}

/** Indexes the files that wait in vector stores. */
export class Ingestion implements WorkSource {
  readonly name = "Indexing a file";
  readonly maxJobs = 4;
  readonly maxJobsPerTenant = 2;
  readonly #dependencies: IngestionDependencies;
  readonly #vectors: Vectors | undefined;
  /** Indexing leaves one of the workers for documents to turns. */
  readonly #workers = new FairPool(DOCUMENT_LIMITS.workers - 1);
  /** Files are retried one at a time, so that one which ends the process takes no other down twice. */
  #isRetrying = false;

  constructor(dependencies: IngestionDependencies, vectors: Vectors | undefined) {
    this.#dependencies = dependencies;
    this.#vectors = vectors;
  }

  nextTenant(after: string): Promise<string | undefined> {
    return this.#dependencies.files.nextToIngest(after);
  }

  async claim(tenant: string): Promise<Job | undefined> {
    const { files, openAccount } = this.#dependencies;
    const job = await files.forTenant(tenant).claimIngestion(!this.#isRetrying);
    if (!job) return undefined;
    this.#isRetrying ||= job.attempt > 1;

    return async (signal) => {
      const memory = openAccount(tenant);
      try {
        await whileCounted(memory, () => this.#run(job, { tenant, signal, memory }));
      } catch (error) {
        const kind = error instanceof ApiError ? error.kind : undefined;
        // The file was deleted, or the job has lost its claim.
        if (kind === "notFound") return;
        // A stop or a lack of room says nothing against the file.
        if (signal.aborted || kind === "overloaded") await job.postpone().catch(() => {});
        throw error;
      } finally {
        await job.release();
        if (job.attempt > 1) this.#isRetrying = false;
      }
    };
  }

  async #run(job: IngestionJob, options: ReadOptions): Promise<void> {
    const { log, observe } = this.#dependencies;
    const error = await this.#index(job, options);
    await (error ? job.fail(error) : job.complete());
    observe({ type: "file_indexed", outcome: error?.code ?? "completed" });
    if (!error) return;
    const fields = { tenant: options.tenant, file_id: job.file.id, code: error.code };
    log.warn(fields, `A file was not indexed. ${error.message}`);
  }

  /** Returns why the file cannot be indexed, if another attempt would not help. */
  async #index(job: IngestionJob, options: ReadOptions): Promise<IngestionError | undefined> {
    const { quotaOf } = this.#dependencies;
    const { tenant, signal, memory } = options;
    if (job.attempt > MAX_ATTEMPTS) {
      const message = `Indexing broke off ${MAX_ATTEMPTS} times. Add the file again to retry.`;
      return { code: "server_error", message };
    }

    try {
      const chunks = await this.#readChunks(job, options);
      await memory.reserve(chunks.length * BYTES_PER_CHUNK);
      await job.writeChunks(
        chunks.map(({ text }) => text),
        quotaOf(tenant),
        signal,
      );
    } catch (error) {
      if (error instanceof DocumentError) return { code: error.code, message: error.message };
      if (!(error instanceof ApiError) || error.kind !== "storageQuota") throw error;
      return { code: "server_error", message: error.message };
    }
    await this.#vectors?.embedFile(tenant, job, options);
    return undefined;
  }

  async #readChunks({ file, chunkSizes }: IngestionJob, options: ReadOptions) {
    const { tenant, signal } = options;
    const release = await this.#workers.take(tenant, 1, DOCUMENT_LIMITS.waitMs, signal);
    if (!release) throw overloaded("all its workers for indexing are busy");
    try {
      const text = await readFileText(this.#dependencies.files.forTenant(tenant), file, options);
      const { max_chunk_size_tokens: maxTokens, chunk_overlap_tokens: overlapTokens } = chunkSizes;
      return await documents.chunkText(text, { maxTokens, overlapTokens }, options);
    } finally {
      release();
    }
  }
}
