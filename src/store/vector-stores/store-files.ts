import type { Selectable, Updateable } from "kysely";
import { notFound } from "../../protocol/errors.ts";
import type { Page } from "../../protocol/paging.ts";
import type {
  Attributes,
  FileBatch,
  StoreFileListQuery,
  VectorStoreFile,
} from "../../protocol/vector-stores.ts";
import { type FileAccess, isLive, query, write } from "../files/file-access.ts";
import { readPage } from "../files/pages.ts";
import type { Scope, Tables } from "../sql/tables.ts";
import { countFiles, isExpired, requireStore, type StoreRow } from "./stores.ts";

type StoreFileRow = Selectable<Tables["store_files"]> & { id: string };

/** The name of the list of a store's files, for the positions of those that are erased. */
export const listOfStore = (store: number) => `store_files:${store}`;

function filesOf({ db }: Scope, store: StoreRow) {
  return db
    .selectFrom("store_files")
    .innerJoin("files", "files.seq", "store_files.file")
    .where("store", "=", store.seq);
}

function liveFilesOf(scope: Scope, store: StoreRow) {
  return filesOf(scope, store)
    .selectAll("store_files")
    .select("files.id")
    .where(isLive("store_files"))
    .where((row) => row.lit(!isExpired(store)));
}

export function chunkSizesOf(row: Pick<StoreFileRow, "chunk_tokens" | "overlap_tokens">) {
  return { max_chunk_size_tokens: row.chunk_tokens, chunk_overlap_tokens: row.overlap_tokens };
}

function toStoreFile(storeId: string, row: StoreFileRow): VectorStoreFile {
  const { id, created_at, status, last_error } = row;
  return {
    id,
    object: "vector_store.file",
    created_at,
    vector_store_id: storeId,
    status,
    usage_bytes: status === "completed" ? row.usage_bytes : 0,
    last_error: last_error === null ? null : JSON.parse(last_error),
    attributes: JSON.parse(row.attributes),
    chunking_strategy: { type: "static", static: chunkSizesOf(row) },
  };
}

async function findStoreFile(scope: Scope, storeId: string, fileId: string) {
  const store = await requireStore(scope, storeId);
  return liveFilesOf(scope, store).where("files.id", "=", fileId).executeTakeFirst();
}

async function requireStoreFile(scope: Scope, storeId: string, fileId: string) {
  const row = await findStoreFile(scope, storeId, fileId);
  if (!row) throw notFound("Vector store file", fileId);
  return row;
}

export async function getStoreFile(access: FileAccess, storeId: string, fileId: string) {
  return toStoreFile(
    storeId,
    await query(access, (scope) => requireStoreFile(scope, storeId, fileId)),
  );
}

export async function listStoreFiles(
  access: FileAccess,
  storeId: string,
  page: StoreFileListQuery,
  batchId?: string,
): Promise<Page<VectorStoreFile>> {
  const store = await query(access, (scope) => requireStore(scope, storeId));
  const batch = batchId && (await query(access, (scope) => requireBatch(scope, store, batchId)));
  const conditions = {
    ...(batch && { batch: batch.seq }),
    ...(page.filter && { status: page.filter }),
  };

  const { items, hasMore } = await readPage(
    access,
    {
      table: "store_files",
      name: listOfStore(store.seq),
      rows: (scope) => liveFilesOf(scope, store).where((row) => row.and(conditions)),
      locate: (scope, id) =>
        filesOf(scope, store)
          .select("store_files.seq")
          .where("files.id", "=", id)
          .orderBy("store_files.seq", "desc")
          .executeTakeFirst(),
    },
    page,
  );
  return { items: items.map((row) => toStoreFile(storeId, row)), hasMore };
}

async function change(
  scope: Scope,
  storeId: string,
  fileId: string,
  changes: Updateable<Tables["store_files"]>,
): Promise<StoreFileRow> {
  const row = await requireStoreFile(scope, storeId, fileId);
  await scope.db.updateTable("store_files").set(changes).where("seq", "=", row.seq).execute();
  return row;
}

export async function setAttributes(
  access: FileAccess,
  storeId: string,
  fileId: string,
  given: Attributes,
): Promise<VectorStoreFile> {
  const attributes = JSON.stringify(given);
  const row = await write(access, (scope) => change(scope, storeId, fileId, { attributes }), {
    kind: "erase",
  });
  return toStoreFile(storeId, { ...row, attributes });
}

export async function detachFile(access: FileAccess, storeId: string, fileId: string) {
  await write(access, (scope) => change(scope, storeId, fileId, { expires_at: 0 }), {
    isApplied: async (scope) => !(await findStoreFile(scope, storeId, fileId)),
  });
}

async function requireBatch({ db }: Scope, store: StoreRow, id: string) {
  const row = await db
    .selectFrom("file_batches")
    .selectAll()
    .where((row) => row.and({ id, store: store.seq }))
    .executeTakeFirst();
  if (!row) throw notFound("File batch", id);
  return row;
}

export function getBatch(access: FileAccess, storeId: string, id: string): Promise<FileBatch> {
  return query(access, async (scope) => {
    const store = await requireStore(scope, storeId);
    const { seq, created_at, cancelled } = await requireBatch(scope, store, id);
    const { file_counts } = await countFiles(scope, store, seq);
    const { in_progress, failed, total } = file_counts;

    let status: FileBatch["status"] = failed > 0 && failed === total ? "failed" : "completed";
    if (cancelled) status = "cancelled";
    if (in_progress > 0) status = "in_progress";
    const object = "vector_store.files_batch";
    return { id, object, created_at, vector_store_id: storeId, status, file_counts };
  });
}

/** Cancels the files that are not indexed yet. A batch that has ended stays as it is. */
export async function cancelBatch(access: FileAccess, storeId: string, id: string) {
  await write(access, async (scope) => {
    const { db } = scope;
    const { seq } = await requireBatch(scope, await requireStore(scope, storeId), id);
    const cancelled = await db
      .updateTable("store_files")
      .set({ status: "cancelled", claim: null })
      .where((row) => row.and({ batch: seq, status: "in_progress" }))
      .returning("seq")
      .execute();
    if (cancelled.length === 0) return;
    await db.updateTable("file_batches").set({ cancelled: 1 }).where("seq", "=", seq).execute();
  });
  return getBatch(access, storeId, id);
}
