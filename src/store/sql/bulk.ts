import { type Expression, type SqlBool, sql } from "kysely";
import { unixTime } from "../../protocol/response.ts";
import type { SqlDatabase } from "./database.ts";
import { DATA_TABLES, type DataTable, type Db, type Tables } from "./tables.ts";

// Operations on whole tables, across all tenants, for export, import and migrations.

/** A batch ends at this many rows or at `BATCH_BYTES`. It always holds at least one row. */
export const BATCH_ROWS = 1000;
export const BATCH_BYTES = 4 * 1024 * 1024;

const LARGE_COLUMNS = {
  conversations: ["metadata"],
  responses: ["body"],
  items: ["body", "native"],
  runs: ["id"],
  journal: ["body"],
  approvals: ["id"],
  files: ["filename"],
  file_pieces: ["data"],
  vector_stores: ["body"],
  file_batches: [],
  store_files: ["attributes"],
  chunks: ["text"],
  embedding_models: [],
  chunk_vectors: [],
} as const;

const ALL_ROWS: Expression<SqlBool> = sql`true`;

export async function countRows(
  db: Db,
  table: keyof Tables,
  condition = ALL_ROWS,
): Promise<number> {
  const { count } = await db
    .selectFrom(table)
    .select(({ fn }) => fn.countAll().as("count"))
    .where(condition)
    .executeTakeFirstOrThrow();
  return Number(count);
}

/** Reads a table in batches, ordered by `seq`, which puts every response after its parent. */
export async function* readBatches(db: Db, table: DataTable, condition = ALL_ROWS) {
  for (let after = 0; ; ) {
    const rest = db.selectFrom(table).where("seq", ">", after).where(condition).orderBy("seq");
    const sizes = await rest
      .select("seq")
      .select(({ fn }) => LARGE_COLUMNS[table].map((name) => fn("octet_length", [name]).as(name)))
      .limit(BATCH_ROWS)
      .execute();
    if (sizes.length === 0) return;

    let bytes = 0;
    for (const { seq, ...lengths } of sizes) {
      after = seq;
      for (const length of Object.values(lengths)) bytes += Number(length);
      if (bytes >= BATCH_BYTES) break;
    }
    yield await rest.where("seq", "<=", after).selectAll().execute();
  }
}

export async function hasData(db: Db): Promise<boolean> {
  for (const table of DATA_TABLES) {
    if (await db.selectFrom(table).select("seq").limit(1).executeTakeFirst()) return true;
  }
  return false;
}

/**
 * Moves each table's sequence past the rows that an import inserted with their own `seq`, and
 * records the import.
 */
export async function advanceSequences(database: SqlDatabase, transaction: Db): Promise<void> {
  async function highest(table: DataTable, column: "seq" | "conversation_mark") {
    const { top } = await transaction
      .selectFrom(table)
      .select(({ fn }) => fn.max(column).as("top"))
      .executeTakeFirstOrThrow();
    return top ?? 0;
  }

  for (const table of DATA_TABLES) {
    // A `conversation_mark` may refer to a deleted item. A new item with a `seq` at or below the
    // mark would become part of that old response's history.
    const mark = table === "items" ? await highest("responses", "conversation_mark") : 0;
    await database.advanceSequence(transaction, table, Math.max(mark, await highest(table, "seq")));
  }
  await transaction.insertInto("imports").values({ created_at: unixTime() }).execute();
}
