import { type ColumnDefinitionBuilder, sql } from "kysely";
import type { SchemaDialect } from "./migrations.ts";
import type { Db } from "./tables.ts";

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const counter = (column: ColumnDefinitionBuilder) => column.notNull().defaultTo(0);
const partOf = (table: string) => (column: ColumnDefinitionBuilder) =>
  column.notNull().references(`${table}.seq`);

/** The migration to storage version 10. */
export async function createFileTables(db: Db, dialect: SchemaDialect): Promise<void> {
  await createTables(db, dialect);
  await createIndexes(db);
  await dialect.createTermIndex(db);
}

async function createTables({ schema }: Db, dialect: SchemaDialect): Promise<void> {
  const owned = (name: string) =>
    dialect.withSequence(schema.createTable(name)).addColumn("tenant", "text", required);
  const named = (name: string) =>
    owned(name)
      .addColumn("id", "text", required)
      .addColumn("created_at", "bigint", required)
      .addUniqueConstraint(`${name}_id`, ["id"]);

  const tables = [
    named("files")
      .addColumn("expires_at", "bigint")
      .addColumn("state", "text", required)
      .addColumn("bytes", "bigint", required)
      .addColumn("purpose", "text", required)
      .addColumn("filename", "text", required),
    owned("file_pieces")
      .addColumn("file", "bigint", partOf("files"))
      .addColumn("start", "bigint", required)
      .addColumn("data", dialect.bytesType, required)
      .addUniqueConstraint("file_pieces_order", ["file", "start"]),
    named("vector_stores")
      .addColumn("last_active_at", "bigint", required)
      .addColumn("expires_at", "bigint")
      .addColumn("state", "text", required)
      .addColumn("body", "text", required),
    named("file_batches")
      .addColumn("store", "bigint", partOf("vector_stores"))
      .addColumn("cancelled", "smallint", counter),
    owned("store_files")
      .addColumn("store", "bigint", partOf("vector_stores"))
      .addColumn("file", "bigint", partOf("files"))
      .addColumn("batch", "bigint", (column) => column.references("file_batches.seq"))
      .addColumn("created_at", "bigint", required)
      .addColumn("expires_at", "bigint")
      .addColumn("status", "text", required)
      .addColumn("attempts", "bigint", counter)
      .addColumn("claim", "text")
      .addColumn("chunk_tokens", "bigint", required)
      .addColumn("overlap_tokens", "bigint", required)
      .addColumn("chunk_count", "bigint", counter)
      .addColumn("word_count", "bigint", counter)
      .addColumn("usage_bytes", "bigint", counter)
      .addColumn("embedding_model", "bigint", counter)
      .addColumn("last_error", "text")
      .addColumn("attributes", "text", required),
    owned("chunks")
      .addColumn("store_file", "bigint", partOf("store_files"))
      .addColumn("words", "integer", required)
      .addColumn("text", "text", required),
    dialect
      .withSequence(schema.createTable("embedding_models"))
      .addColumn("name", "text", required)
      .addColumn("embedding", dialect.vectorType, required),
    owned("chunk_vectors")
      .addColumn("chunk", "bigint", partOf("chunks"))
      .addColumn("store_file", "bigint", required)
      .addColumn("embedding_model", "bigint", required)
      .addColumn("embedding", dialect.vectorType, required)
      .addUniqueConstraint("chunk_vectors_chunk", ["chunk"]),
    schema
      .createTable("file_usage")
      .addColumn("tenant", "text", (column) => column.primaryKey())
      .addColumn("bytes", "bigint", required),
    owned("list_positions")
      .addColumn("list", "text", required)
      .addColumn("id", "text", required)
      .addColumn("position", "bigint", required)
      .addColumn("created_at", "bigint", required),
  ];
  for (const table of tables) await table.execute();
}

async function createIndexes({ schema }: Db): Promise<void> {
  const indexes = [
    ["files", "list", ["tenant", "seq", "purpose"]],
    ["files", "age", ["created_at"]],
    ["files", "expiry", ["expires_at", "tenant"], "expires_at is not null"],
    ["vector_stores", "list", ["tenant", "seq", "state"]],
    ["vector_stores", "age", ["last_active_at"]],
    ["vector_stores", "expiry", ["expires_at", "tenant"], "state <> 'emptied'"],
    ["file_batches", "store", ["store"]],
    ["store_files", "list", ["store", "seq", "status", "expires_at", "usage_bytes"]],
    ["store_files", "file", ["file", "store"]],
    ["store_files", "batch", ["batch", "seq", "status", "expires_at"], "batch is not null"],
    ["store_files", "expiry", ["expires_at", "tenant"], "expires_at is not null"],
    ["store_files", "queue", ["tenant", "seq"], "status = 'in_progress'"],
    ["store_files", "vectors", ["embedding_model", "tenant", "seq"], "status = 'completed'"],
    [
      "store_files",
      "leftovers",
      ["tenant"],
      "status in ('failed', 'cancelled') and chunk_count > 0",
    ],
    ["chunks", "store_file", ["store_file", "seq"]],
    ["chunk_vectors", "store_file", ["store_file", "embedding_model"]],
    ["list_positions", "id", ["id"]],
    ["list_positions", "age", ["created_at"]],
  ] as const;

  for (const [table, name, columns, condition] of indexes) {
    const index = schema
      .createIndex(`${table}_${name}`)
      .on(table)
      .columns([...columns]);
    await (condition ? index.where(sql.raw<boolean>(condition)) : index).execute();
  }
}
