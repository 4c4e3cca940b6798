import { type Expression, expressionBuilder, type SqlBool, sql } from "kysely";
import { isLive } from "../files/file-access.ts";
import type { Tables } from "../sql/tables.ts";

/**
 * The conditions that keep deleted and expired files out of an export, even before they are erased.
 * All judge by one time, so that no row is exported without the rows that it refers to.
 */
export function exportedRows(now: number): { [Table in keyof Tables]?: Expression<SqlBool> } {
  const { and, exists, selectFrom } = expressionBuilder<Tables>();
  const refersTo = (
    column: string,
    table: "files" | "vector_stores" | "store_files",
    condition: Expression<SqlBool>,
  ) =>
    exists(
      selectFrom(table)
        .select("seq")
        .where(sql<boolean>`${sql.raw(table)}.seq = ${sql.raw(column)} and ${condition}`),
    );

  const files = sql<boolean>`files.state = 'stored' and ${isLive("files", now)}`;
  const inLiveStore = (column: string) =>
    refersTo(column, "vector_stores", isLive("vector_stores", now));
  // A store's file expires no later than the file itself.
  const storeFiles = and([isLive("store_files", now), inLiveStore("store_files.store")]);

  return {
    files,
    file_pieces: refersTo("file_pieces.file", "files", files),
    // A store that has expired is still listed, without files.
    vector_stores: sql<boolean>`state <> 'deleted'`,
    file_batches: inLiveStore("file_batches.store"),
    store_files: storeFiles,
    chunks: refersTo("chunks.store_file", "store_files", storeFiles),
    chunk_vectors: refersTo("chunk_vectors.store_file", "store_files", storeFiles),
  };
}
