import { type CreateIndexBuilder, type CreateTableBuilder, type RawBuilder, sql } from "kysely";
import type { JsonObject } from "../../base/json.ts";
import { unixTime } from "../../protocol/response.ts";
import { readBatches } from "./bulk.ts";
import { createFileTables } from "./file-migration.ts";
import { callKeyOf, modelKeyOf } from "./search-keys.ts";
import type { Db } from "./tables.ts";

/** The parts of the schema that SQLite and PostgreSQL declare differently. */
export interface SchemaDialect {
  /** Adds `seq`, an auto-incrementing primary key whose values are never reused. */
  withSequence<Table extends string>(
    table: CreateTableBuilder<Table>,
  ): CreateTableBuilder<Table, "seq">;
  /** Completes the index on item ids, which clients choose and may make very long. */
  byItemId(index: CreateIndexBuilder): { execute(): Promise<void> };
  /**
   * Makes the database raise a conversation's `revision` for the replicas of an older release, which
   * go on writing during a rolling upgrade.
   */
  enforceRevisions?(db: Db): Promise<void>;
  bytesType: RawBuilder<unknown>;
  vectorType: RawBuilder<unknown>;
  /** Creates `chunk_terms`, the full-text index of chunks. */
  createTermIndex(db: Db): Promise<void>;
}

type Migration = (db: Db, dialect: SchemaDialect) => Promise<void>;

/** A database's version is how many of these it has run. Never change a released migration. */
export const MIGRATIONS: Migration[] = [
  createTables,
  createSecrets,
  trackAge,
  createRuns,
  createApprovals,
  addSearchKeys,
  createTraces,
  shareInputs,
  trackChanges,
  createFileTables,
];

/** Throws for a database that has had migrations which this release does not know. */
export function refuseNewer(version: number): void {
  if (version <= MIGRATIONS.length) return;
  throw new Error(
    `a newer Callsign wrote it (storage version ${version}; this one knows up to ` +
      `${MIGRATIONS.length}). Upgrade Callsign, or choose another database with --db.`,
  );
}

async function createTables({ schema }: Db, dialect: SchemaDialect): Promise<void> {
  const table = (name: string) =>
    dialect
      .withSequence(schema.createTable(name))
      .addColumn("tenant", "text", (column) => column.notNull())
      .addColumn("id", "text", (column) => column.notNull());

  await table("conversations")
    .addColumn("created_at", "bigint", (column) => column.notNull())
    .addColumn("deleted", "smallint", (column) => column.notNull().defaultTo(0))
    .addColumn("metadata", "text", (column) => column.notNull())
    .addUniqueConstraint("conversations_id", ["id"])
    .execute();

  await table("responses")
    .addColumn("created_at", "bigint", (column) => column.notNull())
    .addColumn("deleted", "smallint", (column) => column.notNull().defaultTo(0))
    .addColumn("status", "text", (column) => column.notNull())
    .addColumn("parent", "bigint", (column) => column.references("responses.seq"))
    .addColumn("conversation", "bigint", (column) => column.references("conversations.seq"))
    .addColumn("conversation_mark", "bigint")
    .addColumn("body", "text", (column) => column.notNull())
    .addUniqueConstraint("responses_id", ["id"])
    .execute();

  await table("items")
    .addColumn("response", "bigint", (column) => column.references("responses.seq"))
    .addColumn("conversation", "bigint", (column) => column.references("conversations.seq"))
    .addColumn("role", "text", (column) => column.notNull())
    .addColumn("native", "text")
    .addColumn("body", "text", (column) => column.notNull())
    .execute();

  const indexes = [
    ["responses", "parent"],
    ["responses", "conversation"],
    ["items", "response", "seq"],
    ["items", "conversation", "seq"],
  ] as const;
  for (const [name, ...columns] of indexes) {
    await schema.createIndex(`${name}_${columns[0]}`).on(name).columns(columns).execute();
  }
  await dialect.byItemId(schema.createIndex("items_id").on("items")).execute();
}

async function createSecrets({ schema }: Db): Promise<void> {
  await schema
    .createTable("secrets")
    .addColumn("name", "text", (column) => column.primaryKey())
    .addColumn("value", "text", (column) => column.notNull())
    .execute();
}

async function trackAge({ schema }: Db): Promise<void> {
  // Nothing tells when items were last appended, so existing conversations count as active now.
  await schema
    .alterTable("conversations")
    .addColumn("updated_at", "bigint", (column) => column.notNull().defaultTo(unixTime()))
    .execute();

  const ages = { responses: "created_at", conversations: "updated_at" };
  for (const [table, column] of Object.entries(ages)) {
    await schema
      .createIndex(`${table}_age`)
      .on(table)
      .column(column)
      .where(sql.ref("deleted"), "=", 0)
      .execute();
  }
}

async function createRuns({ schema }: Db, dialect: SchemaDialect): Promise<void> {
  const table = (name: string) =>
    dialect
      .withSequence(schema.createTable(name))
      .addColumn("tenant", "text", (column) => column.notNull())
      .addColumn("response", "bigint", (column) => column.notNull().references("responses.seq"));

  await table("runs")
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("beats", "bigint", (column) => column.notNull().defaultTo(0))
    .addColumn("journalled", "bigint", (column) => column.notNull().defaultTo(0))
    .addUniqueConstraint("runs_id", ["id"])
    .addUniqueConstraint("runs_response", ["response"])
    .execute();

  await table("journal")
    .addColumn("last_event", "bigint", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .addUniqueConstraint("journal_order", ["response", "last_event"])
    .execute();
}

async function createApprovals({ schema }: Db, dialect: SchemaDialect): Promise<void> {
  await dialect
    .withSequence(schema.createTable("approvals"))
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addUniqueConstraint("approvals_id", ["tenant", "id"])
    .execute();
}

async function addSearchKeys(db: Db): Promise<void> {
  const { schema } = db;
  await schema.alterTable("responses").addColumn("model", "text").execute();
  await schema.alterTable("responses").addColumn("report", "text").execute();
  await schema.alterTable("items").addColumn("call_id", "text").execute();

  // The keys are computed here because PostgreSQL's JSON functions refuse an escaped NUL.
  await fillKeys(db, "responses", "model", modelKeyOf);
  await fillKeys(db, "items", "call_id", callKeyOf);

  await schema
    .createIndex("responses_list")
    .on("responses")
    .columns(["tenant", "seq", "status", "model"])
    .where(sql.ref("deleted"), "=", 0)
    .execute();
  await schema
    .createIndex("conversations_list")
    .on("conversations")
    .columns(["tenant", "seq"])
    .execute();
  await schema
    .createIndex("items_call")
    .on("items")
    .columns(["call_id", "tenant"])
    .where("call_id", "is not", null)
    .execute();
}

async function fillKeys(
  db: Db,
  table: "responses" | "items",
  column: string,
  keyOf: (body: JsonObject) => string | null,
): Promise<void> {
  for await (const rows of readBatches(db, table)) {
    const keys = rows.flatMap(({ seq, body }) => {
      const key = keyOf(JSON.parse(body));
      return key === null ? [] : [sql`(${sql.lit(seq)}, ${key})`];
    });
    if (keys.length === 0) continue;

    await db
      .updateTable(table)
      .from(sql`(values ${sql.join(keys)})`.as("keys"))
      .set(sql.ref(column), sql.ref("keys.column2"))
      .whereRef("seq", "=", sql.ref("keys.column1"))
      .execute();
  }
}

async function createTraces({ schema }: Db, dialect: SchemaDialect): Promise<void> {
  await dialect
    .withSequence(schema.createTable("traces"))
    .addColumn("tenant", "text", (column) => column.notNull())
    .addColumn("id", "text", (column) => column.notNull())
    .addColumn("request_id", "text", (column) => column.notNull())
    .addColumn("created_at", "bigint", (column) => column.notNull())
    .addColumn("call_ids", "text", (column) => column.notNull())
    .addColumn("bytes", "bigint", (column) => column.notNull())
    .addColumn("head", "text", (column) => column.notNull())
    .addColumn("body", "text", (column) => column.notNull())
    .addUniqueConstraint("traces_id", ["id"])
    .execute();

  const indexes = {
    list: ["tenant", "seq", "call_ids"],
    request: ["request_id"],
    age: ["created_at", "seq", "bytes"],
  };
  for (const [name, columns] of Object.entries(indexes)) {
    await schema.createIndex(`traces_${name}`).on("traces").columns(columns).execute();
  }
}

async function shareInputs({ schema }: Db): Promise<void> {
  const responses = schema.alterTable("responses");
  await responses
    .addColumn("base", "bigint", (column) => column.references("responses.seq"))
    .execute();
  await responses.addColumn("input_digest", "text").execute();

  // These columns are null in most rows, so partial indexes save a write for each of them.
  const sparse = [
    ["responses", "base"],
    ["responses", "input_digest"],
    ["responses", "parent"],
    ["responses", "conversation", "seq", "deleted", "status", "model"],
    ["items", "conversation", "seq"],
  ] as const;
  for (const [table, ...columns] of sparse) {
    const name = `${table}_${columns[0]}`;
    await schema.dropIndex(name).ifExists().execute();
    await schema
      .createIndex(name)
      .on(table)
      .columns(columns)
      .where(columns[0], "is not", null)
      .execute();
  }
}

async function trackChanges(db: Db, dialect: SchemaDialect): Promise<void> {
  const { schema } = db;
  for (const name of ["request_digest", "idempotency_key"]) {
    await schema.alterTable("responses").addColumn(name, "text").execute();
  }
  await schema
    .createIndex("responses_idempotency_key")
    .unique()
    .on("responses")
    .columns(["idempotency_key", "tenant"])
    .where("idempotency_key", "is not", null)
    // A replica of an older release leaves the key in a response that it deletes.
    .where(sql.ref("deleted"), "=", 0)
    .execute();

  for (const name of ["revision", "counted_seq", "item_count", "item_bytes", "compactions"]) {
    await schema
      .alterTable("conversations")
      .addColumn(name, "bigint", (column) => column.notNull().defaultTo(0))
      .execute();
  }
  await dialect.enforceRevisions?.(db);

  await dialect
    .withSequence(schema.createTable("imports"))
    .addColumn("created_at", "bigint", (column) => column.notNull())
    .execute();
  await schema.alterTable("runs").addColumn("backend", "integer").execute();
}
