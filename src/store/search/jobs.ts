import { type SelectQueryBuilder, sql, type UpdateObject } from "kysely";
import { inBatches } from "../../base/batches.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { mintId } from "../../protocol/ids.ts";
import { ClaimLost, type EmbeddingJob, type IngestionJob } from "../../turn/file-store.ts";
import { type FileAccess, isLive, query, write } from "../files/file-access.ts";
import type { Lock } from "../sql/locks.ts";
import type { Db, Scope, Tables } from "../sql/tables.ts";
import { chunkSizesOf } from "../vector-stores/store-files.ts";
import { eraseChunks, insertChunks, type NewChunk } from "./chunks.ts";
import { indexTerms } from "./terms.ts";

// A lock says that some replica is alive and working on a file, and a crash frees it. The row's `claim`
// says which job may write, so a replica that has only stalled can do no harm when it goes on.

/** Enough that some are free while every replica works on a tenant's oldest files. */
const CANDIDATES = 32;

/** Other writers wait for a transaction, so each adds only this much. */
const WRITTEN_CHUNKS = { count: 64, bytes: 64 * 1024, bytesOf: (text: string) => text.length };
const EMBEDDED_CHUNKS = 15;

type Changes = UpdateObject<Tables, "store_files">;

/** The files of this status in live stores. The status is a literal, as it is in the partial indexes. */
function withStatus(db: Db, status: "in_progress" | "completed") {
  return db
    .selectFrom("store_files")
    .where("status", "=", sql.lit(status))
    .where(isLive("store_files"))
    .where(({ exists, selectFrom }) =>
      exists(
        selectFrom("vector_stores")
          .select("vector_stores.seq")
          .whereRef("vector_stores.seq", "=", "store_files.store")
          .where(isLive("vector_stores")),
      ),
    );
}

export const awaitingIngestion = (db: Db) => withStatus(db, "in_progress");

export function awaitingVectors(db: Db, model: number | undefined) {
  // Unlike `<>`, a list of the other models uses the index, so that an idle server reads no file's row.
  const others = db
    .selectFrom("embedding_models")
    .select("embedding_models.seq")
    .where("embedding_models.seq", "<>", model ?? 0)
    .unionAll(db.selectNoFrom(sql.lit(0).as("seq")));
  return withStatus(db, "completed").where("embedding_model", "in", others);
}

type Waiting = (db: Db) => SelectQueryBuilder<Tables, "store_files", object>;

/** Locks the first file that is waiting and free, and makes it this job's. */
async function claimFirst(access: FileAccess, waiting: Waiting, changes: Changes) {
  const own = ({ db, tenant }: Scope) => waiting(db).select("seq").where("tenant", "=", tenant);
  const candidates = await query(access, (scope) =>
    own(scope).orderBy("seq").limit(CANDIDATES).execute(),
  );

  for (const { seq } of candidates) {
    const lock = await access.database.locks.tryAcquire(`index:${seq}`);
    if (!lock) continue;
    const claim = mintId("claim");
    const row = await write(access, (scope) =>
      scope.db
        .updateTable("store_files")
        .set({ ...changes, claim })
        .where("seq", "in", own(scope).where("seq", "=", seq))
        .returning(["store", "file", "attempts", "chunk_count", "chunk_tokens", "overlap_tokens"])
        .executeTakeFirst(),
    ).catch(async (error) => {
      await lock.release();
      throw error;
    });
    if (row) return { row, claim: new Claim(access, seq, claim, lock) };
    await lock.release();
  }
  return undefined;
}

export async function claimEmbedding(access: FileAccess, model: number, after: number) {
  const waiting = (db: Db) => awaitingVectors(db, model).where("seq", ">", after);
  return (await claimFirst(access, waiting, {}))?.claim;
}

export async function claimIngestion(
  access: FileAccess,
  mayRetry: boolean,
): Promise<IngestionJob | undefined> {
  const waiting = (db: Db) =>
    awaitingIngestion(db).where((row) => row.and(mayRetry ? {} : { attempts: 0 }));
  const claimed = await claimFirst(access, waiting, { attempts: sql`attempts + 1` });
  if (!claimed) return undefined;

  const { row, claim } = claimed;
  const file = await query(access, ({ db }) =>
    db
      .selectFrom("files")
      .select(["id", "bytes", "filename"])
      .where("seq", "=", row.file)
      .executeTakeFirst(),
  ).catch(() => undefined);
  const postpone = () => claim.change({ attempts: row.attempts - 1 });
  if (!file) {
    await postpone().finally(() => claim.release());
    return undefined;
  }

  return Object.assign(claim, {
    file: { ...file, filename: JSON.parse(file.filename) },
    chunkSizes: chunkSizesOf(row),
    attempt: row.attempts,
    async writeChunks(texts, quota, signal) {
      if (row.chunk_count > 0) await claim.eraseChunks(signal);
      await claim.addChunks(row.store, texts, quota, signal);
    },
    complete: () => claim.change({ status: "completed" }),
    fail: (error) => claim.change({ status: "failed", last_error: JSON.stringify(error) }),
    postpone,
  } satisfies Omit<IngestionJob, keyof EmbeddingJob>);
}

class Claim implements EmbeddingJob {
  readonly position: number;
  readonly #access: FileAccess;
  readonly #token: string;
  readonly #lock: Lock;

  constructor(access: FileAccess, seq: number, token: string, lock: Lock) {
    this.position = seq;
    this.#access = access;
    this.#token = token;
    this.#lock = lock;
  }

  release(): Promise<void> {
    return this.#lock.release();
  }

  change(changes: Changes): Promise<void> {
    return this.#write(async (scope) => void (await this.#update(scope, changes)));
  }

  async eraseChunks(signal: AbortSignal): Promise<void> {
    const { search } = this.#access.database;
    await this.change({ embedding_model: 0 });
    while (await this.#write((scope) => eraseChunks(scope, search, [this.position]))) {
      signal.throwIfAborted();
    }
  }

  async addChunks(store: number, texts: string[], quota: number, signal: AbortSignal) {
    const { search } = this.#access.database;
    let written = 0;

    for (const batch of inBatches(texts, WRITTEN_CHUNKS)) {
      const slicer = new TimeSlicer();
      const chunks: NewChunk[] = [];
      for (const text of batch) {
        chunks.push({ text, ...indexTerms(store, text) });
        if (slicer.isExhausted) await slicer.yield();
      }
      signal.throwIfAborted();
      await this.#write(async (scope, storedChunks) => {
        // The transaction runs again if its commit went unanswered.
        if (storedChunks > written) return;
        await insertChunks(scope, search, { store_file: this.position, quota }, chunks);
      });
      written += batch.length;
    }
  }

  chunksWithout(model: number | undefined, after: number) {
    return query(this.#access, ({ db }) =>
      db
        .selectFrom("chunks")
        .leftJoin("chunk_vectors", (join) =>
          join.onRef("chunk", "=", "chunks.seq").on("embedding_model", "=", model ?? 0),
        )
        .select(["chunks.seq as id", "text"])
        .where("chunks.store_file", "=", this.position)
        .where("chunks.seq", ">", after)
        .where("chunk", "is", null)
        .orderBy("chunks.seq")
        .limit(EMBEDDED_CHUNKS)
        .execute(),
    );
  }

  saveVectors(model: number, vectors: Map<number, Float32Array>): Promise<void> {
    const { search } = this.#access.database;
    return this.#write(async (scope) => {
      const { db, tenant } = scope;
      const rows = [...vectors].map(([chunk, vector]) => {
        const embedding = sql.val(search.encodeVector(vector));
        return { tenant, chunk, store_file: this.position, embedding_model: model, embedding };
      });
      await db
        .deleteFrom("chunk_vectors")
        .where("chunk", "in", [...vectors.keys()])
        .execute();
      await db.insertInto("chunk_vectors").values(rows).execute();
      await this.#update(scope, { embedding_model: 0 });
    });
  }

  markEmbedded(model: number): Promise<void> {
    return this.change({ embedding_model: model });
  }

  #update({ db }: Scope, changes: Changes) {
    return db.updateTable("store_files").set(changes).where("seq", "=", this.position).execute();
  }

  #write<Result>(apply: (scope: Scope, storedChunks: number) => Promise<Result>): Promise<Result> {
    return write(this.#access, async (scope) => {
      const row = await scope.db
        .selectFrom("store_files")
        .select("chunk_count")
        .where((row) => row.and({ seq: this.position, claim: this.#token }))
        .where(isLive("store_files"))
        .executeTakeFirst();
      if (!row) throw new ClaimLost();
      return apply(scope, row.chunk_count);
    });
  }
}
