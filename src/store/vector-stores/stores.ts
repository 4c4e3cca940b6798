import type { Selectable } from "kysely";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { notFound } from "../../protocol/errors.ts";
import type { Page, TwoWayPageQuery } from "../../protocol/paging.ts";
import { unixTime } from "../../protocol/response.ts";
import {
  type FileCounts,
  type StoreSettings,
  storeExpired,
  type VectorStore,
} from "../../protocol/vector-stores.ts";
import { type FileAccess, isLive, query, write } from "../files/file-access.ts";
import { locateById, readPage } from "../files/pages.ts";
import type { Scope, Tables } from "../sql/tables.ts";

export type StoreRow = Selectable<Tables["vector_stores"]>;

const DAY_SECONDS = 86_400;

export function visibleStores({ db, tenant }: Scope) {
  return db
    .selectFrom("vector_stores")
    .where("tenant", "=", tenant)
    .where("state", "<>", "deleted");
}

export function isExpired({ expires_at }: Pick<StoreRow, "expires_at">): boolean {
  return expires_at !== null && expires_at <= unixTime();
}

const findStore = (scope: Scope, id: string) =>
  visibleStores(scope).selectAll().where("id", "=", id).executeTakeFirst();

export async function requireStore(scope: Scope, id: string): Promise<StoreRow> {
  const row = await findStore(scope, id);
  if (!row) throw notFound("Vector store", id);
  return row;
}

/** The columns of a store with these settings that is active now. */
export function activeNow(settings: StoreSettings) {
  const last_active_at = unixTime();
  const days = settings.expires_after?.days;
  const expires_at = days ? last_active_at + days * DAY_SECONDS : null;
  return { last_active_at, expires_at, body: JSON.stringify(settings) };
}

/** Counts a store as active now, and changes its settings. A store that has expired is refused. */
export async function activateStore(
  scope: Scope,
  id: string,
  changes: Partial<StoreSettings> = {},
): Promise<StoreRow> {
  const row = await requireStore(scope, id);
  if (isExpired(row)) throw storeExpired(id);
  const columns = activeNow({ ...JSON.parse(row.body), ...changes });
  await scope.db.updateTable("vector_stores").set(columns).where("seq", "=", row.seq).execute();
  return { ...row, ...columns };
}

/** Counts the files of a store or of a batch. A store that has expired has none. */
export async function countFiles(
  { db }: Scope,
  store: StoreRow,
  batch?: number,
): Promise<{ file_counts: FileCounts; usage_bytes: number }> {
  const file_counts = { in_progress: 0, completed: 0, failed: 0, cancelled: 0, total: 0 };
  let usage_bytes = 0;
  if (isExpired(store)) return { file_counts, usage_bytes };

  const groups = await db
    .selectFrom("store_files")
    .select(({ fn }) => ["status", fn.countAll().as("count"), fn.sum("usage_bytes").as("bytes")])
    .where((row) => row.and(batch ? { batch } : { store: store.seq }))
    .where(isLive("store_files"))
    .groupBy("status")
    .execute();
  for (const { status, count, bytes } of groups) {
    file_counts[status] = Number(count);
    file_counts.total += Number(count);
    if (status === "completed") usage_bytes = Number(bytes);
  }
  return { file_counts, usage_bytes };
}

async function describeStore(access: FileAccess, row: StoreRow): Promise<VectorStore> {
  const { id, created_at, last_active_at, expires_at } = row;
  const counts = await query(access, (scope) => countFiles(scope, row));
  const progress = counts.file_counts.in_progress > 0 ? "in_progress" : "completed";
  const status = isExpired(row) ? "expired" : progress;
  const settings: StoreSettings = JSON.parse(row.body);
  const times = { created_at, last_active_at, expires_at };
  return { id, object: "vector_store", status, ...settings, ...counts, ...times };
}

export async function getStore(access: FileAccess, id: string): Promise<VectorStore> {
  return describeStore(access, await query(access, (scope) => requireStore(scope, id)));
}

export async function listStores(
  access: FileAccess,
  page: TwoWayPageQuery,
): Promise<Page<VectorStore>> {
  const { items: rows, hasMore } = await readPage(
    access,
    {
      table: "vector_stores",
      name: "vector_stores",
      rows: (scope) => visibleStores(scope).selectAll(),
      locate: (scope, id) => locateById(scope, "vector_stores", id),
    },
    page,
  );

  const slicer = new TimeSlicer();
  const items: VectorStore[] = [];
  for (const row of rows) {
    items.push(await describeStore(access, row));
    if (slicer.isExhausted) await slicer.yield();
  }
  return { items, hasMore };
}

export async function updateStore(
  access: FileAccess,
  id: string,
  changes: Partial<StoreSettings>,
): Promise<VectorStore> {
  return describeStore(access, await write(access, (scope) => activateStore(scope, id, changes)));
}

export function deleteStore(access: FileAccess, id: string): Promise<void> {
  return write(
    access,
    async (scope) => retireStores(scope, [(await requireStore(scope, id)).seq]),
    {
      isApplied: async (scope) => !(await findStore(scope, id)),
    },
  );
}

/** Hides stores, and marks them for erasure. */
export async function retireStores({ db }: Scope, seqs: number[]): Promise<void> {
  if (seqs.length === 0) return;
  await db
    .updateTable("vector_stores")
    .set({ state: "deleted", expires_at: 0 })
    .where("seq", "in", seqs)
    .execute();
}
