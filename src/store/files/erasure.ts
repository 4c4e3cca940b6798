import { sql } from "kysely";
import { unixTime } from "../../protocol/response.ts";
import { eraseChunks } from "../search/chunks.ts";
import type { SearchDialect } from "../sql/search-dialect.ts";
import type { Db, Scope } from "../sql/tables.ts";
import { listOfStore } from "../vector-stores/store-files.ts";
import { type FileAccess, query, write } from "./file-access.ts";
import { retireFiles } from "./files.ts";
import { rememberPositions } from "./pages.ts";

/** Other writers wait for a transaction, so each erases only this much. */
const ROWS = 100;
const PIECES = 4;

const dueFiles = (db: Db) => db.selectFrom("files").where("expires_at", "<=", unixTime());
const dueStoreFiles = (db: Db) =>
  db.selectFrom("store_files").where("expires_at", "<=", unixTime());
// The literals are those of the partial indexes.
const dueStores = (db: Db) =>
  db
    .selectFrom("vector_stores")
    .where("expires_at", "<=", unixTime())
    .where("state", "<>", sql.lit("emptied"));
const withLeftovers = (db: Db) =>
  db
    .selectFrom("store_files")
    .where(sql<boolean>`status in ('failed', 'cancelled') and chunk_count > 0`);

/** The tenants that have something to erase, each as often as it has rows that are due. */
export function tenantsToErase(db: Db) {
  const due = dueFiles(db)
    .select("tenant")
    .unionAll(dueStoreFiles(db).select("tenant"))
    .unionAll(dueStores(db).select("tenant"))
    .unionAll(withLeftovers(db).select("tenant"));
  // The limit keeps a planner from reading whole tables in the order of their tenants.
  return db.selectFrom(due.limit(sql.lit(Number.MAX_SAFE_INTEGER)).as("due"));
}

/** Takes one small step in erasing what a tenant has deleted. Returns whether more is left. */
export async function eraseBatch(access: FileAccess): Promise<boolean> {
  const { search, afterDelete } = access.database;
  const isDue = () =>
    query(access, ({ db, tenant }) =>
      tenantsToErase(db).select("tenant").where("tenant", "=", tenant).limit(1).executeTakeFirst(),
    );
  if (!(await isDue())) return false;

  // Each step finds nothing to do only when no row refers to those of the next any more.
  await write(
    access,
    async (scope) =>
      (await eraseStoreFiles(scope, search)) ||
      (await eraseLeftovers(scope, search)) ||
      (await eraseStore(scope)) ||
      (await eraseFiles(scope)),
  );
  if (await isDue()) return true;
  // This holds up reads too, so it follows only the last step.
  await afterDelete?.();
  return false;
}

/** The condition of a tenant, written so that the index of the rows that are due is preferred. */
const isOwn = ({ tenant }: Scope) => sql<boolean>`tenant || '' = ${tenant}`;

async function eraseStoreFiles(scope: Scope, search: SearchDialect): Promise<boolean> {
  const { db } = scope;
  const due = await dueStoreFiles(db).select("seq").where(isOwn(scope)).limit(ROWS).execute();
  const seqs = due.map(({ seq }) => seq);
  if (seqs.length === 0) return false;
  await eraseChunks(scope, search, seqs);

  const empty = await db
    .selectFrom("store_files")
    .innerJoin("files", "files.seq", "store_files.file")
    .select(["store_files.seq", "store", "files.id"])
    .where("store_files.seq", "in", seqs)
    .where("chunk_count", "=", 0)
    .execute();
  await rememberPositions(
    scope,
    empty.map(({ seq, id, store }) => ({ list: listOfStore(store), id, seq })),
  );
  await db
    .deleteFrom("store_files")
    .where("seq", "in", seqs)
    .where("chunk_count", "=", 0)
    .execute();
  return true;
}

/** Erases the chunks that were written for a file before it failed or was cancelled. */
async function eraseLeftovers(scope: Scope, search: SearchDialect): Promise<boolean> {
  const due = await withLeftovers(scope.db).select("seq").where(isOwn(scope)).limit(ROWS).execute();
  if (due.length === 0) return false;
  await eraseChunks(
    scope,
    search,
    due.map(({ seq }) => seq),
  );
  return true;
}

async function eraseStore(scope: Scope): Promise<boolean> {
  const { db } = scope;
  const store = await dueStores(db)
    .select(["seq", "id", "state"])
    .where(isOwn(scope))
    .limit(1)
    .executeTakeFirst();
  if (!store) return false;

  const some = (table: "store_files" | "file_batches") =>
    db.selectFrom(table).select("seq").where("store", "=", store.seq).limit(ROWS);
  const files = await db
    .updateTable("store_files")
    .set({ expires_at: 0 })
    .where("seq", "in", some("store_files"))
    .returning("seq")
    .execute();
  if (files.length > 0) return true;
  const batches = await db
    .deleteFrom("file_batches")
    .where("seq", "in", some("file_batches"))
    .returning("seq")
    .execute();
  if (batches.length === ROWS) return true;

  if (store.state === "deleted") {
    await rememberPositions(scope, [{ list: "vector_stores", ...store }]);
    await db.deleteFrom("vector_stores").where("seq", "=", store.seq).execute();
  } else {
    await db
      .updateTable("vector_stores")
      .set({ state: "emptied" })
      .where("seq", "=", store.seq)
      .execute();
  }
  return true;
}

async function eraseFiles(scope: Scope): Promise<boolean> {
  const { db } = scope;
  const due = await dueFiles(db).select(["seq", "state"]).where(isOwn(scope)).limit(ROWS).execute();
  const seqs = due.map(({ seq }) => seq);
  if (seqs.length === 0) return false;
  // A file that has expired, or whose upload has died, is first deleted as any other is.
  if (due.some(({ state }) => state !== "deleted")) {
    await retireFiles(scope, seqs);
    return true;
  }

  const pieces = db.selectFrom("file_pieces").select("seq");
  await db
    .deleteFrom("file_pieces")
    .where("seq", "in", pieces.where("file", "in", seqs).limit(PIECES))
    .execute();
  const erased = await db
    .deleteFrom("files")
    .where("seq", "in", seqs)
    .where("seq", "not in", db.selectFrom("file_pieces").select("file").where("file", "in", seqs))
    .returning(["seq", "id"])
    .execute();
  await rememberPositions(
    scope,
    erased.map((row) => ({ list: "files", ...row })),
  );
  return true;
}
