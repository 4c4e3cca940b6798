import { inBatches } from "../../base/batches.ts";
import { ApiError, notFound } from "../../protocol/errors.ts";
import { mintId } from "../../protocol/ids.ts";
import { MIB } from "../../protocol/limits.ts";
import { unixTime } from "../../protocol/response.ts";
import {
  type Attachment,
  MAX_FILES_PER_STORE,
  MAX_STORES_PER_TENANT,
  type StoreSettings,
} from "../../protocol/vector-stores.ts";
import { sizeOfValue } from "../../turn/memory.ts";
import { type FileAccess, isLive, write } from "../files/file-access.ts";
import { liveFiles } from "../files/files.ts";
import type { Scope } from "../sql/tables.ts";
import { activateStore, activeNow, countFiles, type StoreRow, visibleStores } from "./stores.ts";

/** Other writers wait for a transaction, so a large batch of files takes several. */
const PER_TRANSACTION = {
  count: 250,
  bytes: MIB / 2,
  bytesOf: ({ attributes }: Attachment) => sizeOfValue(attributes),
};

/** Creates a store with its first files, and returns its id. */
export async function createStore(
  access: FileAccess,
  settings: StoreSettings,
  files: Attachment[],
): Promise<string> {
  const id = mintId("vs");
  await attachFiles(access, id, files, async (scope) => {
    const { db, tenant } = scope;
    const { count } = await visibleStores(scope)
      .select(({ fn }) => fn.countAll().as("count"))
      .where("id", "<>", id)
      .executeTakeFirstOrThrow();
    if (Number(count) >= MAX_STORES_PER_TENANT) {
      const message = `A tenant may have ${MAX_STORES_PER_TENANT} vector stores. Delete some.`;
      throw new ApiError("limitExceeded", message);
    }
    await db
      .insertInto("vector_stores")
      .values({ tenant, id, created_at: unixTime(), state: "stored", ...activeNow(settings) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return null;
  });
  return id;
}

/** Adds files to a store as one batch, and returns the batch's id. */
export async function createBatch(
  access: FileAccess,
  storeId: string,
  files: Attachment[],
): Promise<string> {
  const id = mintId("vsfb");
  await attachFiles(access, storeId, files, async (scope) => {
    const { db, tenant } = scope;
    const store = await activateStore(scope, storeId);
    const { seq } = await db
      .insertInto("file_batches")
      .values({ tenant, id, store: store.seq, created_at: unixTime() })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ id }))
      .returning("seq")
      .executeTakeFirstOrThrow();
    return seq;
  });
  return id;
}

/**
 * Queues files for ingestion. The first transaction runs `begin`, which returns the files' batch if
 * they have one, and checks every file. So a request that is refused changes nothing.
 */
export async function attachFiles(
  access: FileAccess,
  storeId: string,
  given: Attachment[],
  begin?: (scope: Scope) => Promise<number | null>,
): Promise<void> {
  const files = [...new Map(given.map((each) => [each.fileId, each])).values()];
  const [first = [], ...rest] = inBatches(files, PER_TRANSACTION);

  const batch = await write(access, async (scope) => {
    const batch = (await begin?.(scope)) ?? null;
    const store = await activateStore(scope, storeId);
    if (rest.length > 0) await findFiles(scope, store, files);
    await attach(scope, store, first, batch);
    return batch;
  });
  for (const part of rest) {
    await write(access, async (scope) =>
      attach(scope, await activateStore(scope, storeId), part, batch),
    );
  }
}

/** Finds each file and its place in the store, if it has one. Throws unless all exist and fit. */
async function findFiles(scope: Scope, store: StoreRow, files: Attachment[]) {
  const ids = files.map(({ fileId }) => fileId);
  const rows = await liveFiles(scope)
    .select(["seq", "id", "expires_at"])
    .where("id", "in", ids)
    .execute();
  const byId = new Map(rows.map((row) => [row.id, row]));
  const found = files.map((attachment) => {
    const file = byId.get(attachment.fileId);
    if (!file) throw notFound("File", attachment.fileId);
    return { ...attachment, file };
  });

  const present = await scope.db
    .selectFrom("store_files")
    .select(["seq", "file", "status", "chunk_tokens", "overlap_tokens"])
    .where("store", "=", store.seq)
    .where(
      "file",
      "in",
      rows.map(({ seq }) => seq),
    )
    .where(isLive("store_files"))
    .execute();
  const { file_counts } = await countFiles(scope, store);
  if (file_counts.total + files.length - present.length > MAX_FILES_PER_STORE) {
    const message = `A vector store may hold ${MAX_FILES_PER_STORE} files. Use another for the rest.`;
    throw new ApiError("limitExceeded", message);
  }
  const byFile = new Map(present.map((row) => [row.file, row]));
  return found.map((each) => ({ ...each, present: byFile.get(each.file.seq) }));
}

/** A file that the store has already keeps its index, unless that failed or is to be chunked anew. */
async function attach(scope: Scope, store: StoreRow, files: Attachment[], batch: number | null) {
  if (files.length === 0) return;
  const { db, tenant } = scope;
  const added = [];

  for (const { file, present, chunkSizes, ...given } of await findFiles(scope, store, files)) {
    const attributes = JSON.stringify(given.attributes);
    const { max_chunk_size_tokens: chunk_tokens, chunk_overlap_tokens: overlap_tokens } =
      chunkSizes;
    const isKept =
      present?.chunk_tokens === chunk_tokens &&
      present.overlap_tokens === overlap_tokens &&
      ["in_progress", "completed"].includes(present.status);

    if (present) {
      const changes = isKept ? { attributes, ...(batch && { batch }) } : { expires_at: 0 };
      await db.updateTable("store_files").set(changes).where("seq", "=", present.seq).execute();
    }
    const { seq, expires_at } = file;
    if (!isKept) added.push({ file: seq, expires_at, attributes, chunk_tokens, overlap_tokens });
  }
  if (added.length === 0) return;

  const shared = { tenant, store: store.seq, batch, created_at: unixTime() };
  await db
    .insertInto("store_files")
    .values(added.map((own) => ({ ...shared, ...own, status: "in_progress" })))
    .execute();
}
