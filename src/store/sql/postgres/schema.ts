import { sql } from "kysely";
import { type DatabasePurpose, NEVER_USED } from "../database.ts";
import { MIGRATIONS, refuseNewer, type SchemaDialect } from "../migrations.ts";
import type { Db } from "../tables.ts";

/** Callsign has its own schema, because other routers put a `responses` table in the database. */
export const SCHEMA = "callsign";

/** "CSGN" in ASCII. It keeps our advisory locks apart from those of other programs. */
export const ADVISORY_LOCK_KEY = 0x4353474e;

const VERSION_TABLE = sql.id(SCHEMA, "storage_version");

const SCHEMA_DIALECT: SchemaDialect = {
  withSequence: (table) =>
    table.addColumn("seq", "bigint", (column) =>
      column.generatedByDefaultAsIdentity().primaryKey(),
    ),
  // An id can be 3 kB long, which is too large for a B-tree entry.
  byItemId: (index) => index.using("hash").column("id"),
  enforceRevisions,
  bytesType: sql`bytea`,
  vectorType: sql`real[]`,
  createTermIndex,
};

async function createTermIndex(db: Db): Promise<void> {
  const table = sql.id(SCHEMA, "chunk_terms");
  await sql`create table ${table} (chunk bigint primary key, store_file bigint not null,
    words integer not null, terms tsvector not null)`.execute(db);
  // Every token that a search looks up is also sought in the list of pending entries, so that is short.
  await sql`create index chunk_terms_terms on ${table} using gin (terms)
    with (gin_pending_list_limit = 512)`.execute(db);
}

async function enforceRevisions(db: Db): Promise<void> {
  const raise = sql.id(SCHEMA, "raise_revision");
  await sql`create function ${raise}() returns trigger language plpgsql
    as 'begin new.revision = old.revision + 1; return new; end'`.execute(db);
  await sql`create trigger revision before update of updated_at on ${sql.id(SCHEMA, "conversations")}
    for each row when (new.revision = old.revision) execute function ${raise}()`.execute(db);
}

/** Runs pending migrations in one transaction. Replicas that start together wait for each other. */
export function migrate(db: Db, purpose: DatabasePurpose, onMigrating?: () => void): Promise<void> {
  return db.transaction().execute(async (transaction) => {
    await sql`select pg_advisory_xact_lock(${ADVISORY_LOCK_KEY})`.execute(transaction);

    const { hasSchema, version } = await inspect(transaction);
    refuseNewer(version);
    if (version === MIGRATIONS.length) return;
    if (version === 0 && purpose === "export") throw new Error(NEVER_USED);
    if (version > 0) onMigrating?.();

    // Even `if not exists` needs a privilege that the owner of an existing schema may lack.
    if (!hasSchema) await createSchema(transaction);
    if (version === 0) await createOwnTables(transaction);
    for (const migration of MIGRATIONS.slice(version)) {
      await migration(transaction, SCHEMA_DIALECT);
    }
    await sql`update ${VERSION_TABLE} set version = ${MIGRATIONS.length}`.execute(transaction);
  });
}

async function inspect(db: Db): Promise<{ hasSchema: boolean; version: number }> {
  const { rows } = await sql<{ encoding: string; hasSchema: boolean; tables: string[] }>`
    select current_setting('server_encoding') as encoding,
      exists (select from pg_namespace where nspname = ${SCHEMA}) as "hasSchema",
      array(select tablename::text from pg_tables where schemaname = ${SCHEMA}) as tables
  `.execute(db);
  const [found] = rows;

  if (found?.encoding !== "UTF8") {
    throw new Error(
      `its encoding is ${found?.encoding}, and Callsign needs UTF8. ` +
        "Make one with: createdb --encoding UTF8 --template template0 NAME",
    );
  }
  if (found.tables.length === 0) return { hasSchema: found.hasSchema, version: 0 };

  if (found.tables.includes("storage_version")) {
    const stored = await sql<{ version: number }>`select version from ${VERSION_TABLE}`.execute(db);
    if (stored.rows[0]) return { hasSchema: true, version: stored.rows[0].version };
  }
  throw new Error(
    `its schema '${SCHEMA}' holds another program's tables. Choose another database with --db.`,
  );
}

async function createSchema(db: Db): Promise<void> {
  const { rows } = await sql<{ mayCreate: boolean }>`
    select has_database_privilege(current_database(), 'create') as "mayCreate"
  `.execute(db);
  if (!rows[0]?.mayCreate) {
    throw new Error(
      `its user may not create the schema '${SCHEMA}'. ` +
        `Have the database's owner run: CREATE SCHEMA ${SCHEMA} AUTHORIZATION <user>`,
    );
  }
  await db.schema.createSchema(SCHEMA).execute();
}

/** Creates the version and lease tables. SQLite has its file header and in-memory locks instead. */
async function createOwnTables(db: Db): Promise<void> {
  await sql`create table ${VERSION_TABLE} (version integer primary key)`.execute(db);
  await sql`insert into ${VERSION_TABLE} values (0)`.execute(db);
  await db.schema
    .createTable("leases")
    .addColumn("conversation", "text", (column) => column.primaryKey())
    // As a key, the token cannot change under a transaction that has locked it `for key share`.
    .addColumn("token", "text", (column) => column.notNull().unique())
    .addColumn("expires_at", "timestamptz", (column) => column.notNull())
    .execute();
}
