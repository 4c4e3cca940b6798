import { existsSync } from "node:fs";
import { resolve } from "node:path";
import {
  type Driver,
  Kysely,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
} from "kysely";
import { messageOf } from "../../../protocol/errors.ts";
import { IN_MEMORY } from "../../location.ts";
import { type DatabasePurpose, NEVER_USED, type SqlDatabase } from "../database.ts";
import { localLocks } from "../locks.ts";
import { MIGRATIONS, type SchemaDialect } from "../migrations.ts";
import type { DataTable, Db, Tables } from "../tables.ts";
import { SqliteConnection } from "./connection.ts";
import { DirectDriver } from "./direct-driver.ts";
import { APPLICATION_ID, prepareFile, readVersion } from "./file.ts";
import { ReaderPool } from "./reader-pool.ts";
import { createTermIndex, sqliteSearch } from "./search.ts";
import { WriterDriver } from "./writer-driver.ts";

const SCHEMA_DIALECT: SchemaDialect = {
  withSequence: (table) =>
    table.addColumn("seq", "integer", (column) => column.primaryKey().autoIncrement()),
  byItemId: (index) => index.columns(["id", "tenant"]),
  bytesType: sql`blob`,
  vectorType: sql`blob`,
  createTermIndex,
};

/** Opens or creates a database and migrates it. A database that is refused is left untouched. */
export async function connectSqlite(
  path: string,
  purpose: DatabasePurpose = "serve",
  onMigrating?: () => void,
): Promise<SqlDatabase> {
  let connection: SqliteConnection | undefined;
  try {
    if (purpose === "export" && (path === IN_MEMORY || !existsSync(path))) {
      throw new Error("there is no such file. Name the database with --db.");
    }
    if (path !== IN_MEMORY) prepareFile(path);
    connection = new SqliteConnection(path);
    const version = readVersion(connection.file);
    if (version === 0 && purpose === "export") throw new Error(NEVER_USED);
    if (version > 0 && version < MIGRATIONS.length) onMigrating?.();
    return await setUpDatabase(connection, purpose);
  } catch (cause) {
    connection?.file.close();
    throw new Error(`Cannot open the database ${path}: ${messageOf(cause)}`, { cause });
  }
}

async function setUpDatabase(
  connection: SqliteConnection,
  purpose: DatabasePurpose,
): Promise<SqlDatabase> {
  const db = createKysely(new DirectDriver(connection.configure()));
  await migrate(db, connection);

  // A thread cannot reach an in-memory database, and an export or import has no streams to stall.
  const isThreaded = purpose === "serve" && !connection.file.memory;
  const writer = isThreaded ? new WriterDriver(resolve(connection.file.name)) : undefined;
  const readers = isThreaded ? new ReaderPool(resolve(connection.file.name)) : undefined;
  // Hold the read connection meanwhile, because an open read would block the checkpoint.
  const truncateWal = () =>
    db.connection().execute(async () => (writer ?? connection).truncateWal());

  return {
    db,
    search: sqliteSearch(db, connection, readers),
    writer: writer && createKysely(writer),
    locks: localLocks(),
    async afterDelete() {
      // A running search blocks it too. It is then tried again, unless the database has closed.
      readers?.afterReads(() => truncateWal().catch(() => {}));
      await truncateWal();
    },
    advanceSequence,
    async close() {
      await readers?.close();
      await writer?.destroy();
      await db.destroy();
    },
  };
}

function createKysely(driver: Driver): Db {
  const dialect = {
    createDriver: () => driver,
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db: Kysely<unknown>) => new SqliteIntrospector(db),
  };
  return new Kysely<Tables>({ dialect });
}

async function advanceSequence(db: Db, table: DataTable, past: number): Promise<void> {
  // A table has no row in `sqlite_sequence` until something has been inserted into it.
  await sql`insert into sqlite_sequence select ${table}, 0
    where not exists (select 1 from sqlite_sequence where name = ${table})`.execute(db);
  await sql`update sqlite_sequence set seq = max(seq, cast(${past} as integer))
    where name = ${table}`.execute(db);
}

async function migrate(db: Db, connection: SqliteConnection): Promise<void> {
  const { file } = connection;
  if (readVersion(file) === MIGRATIONS.length) return;

  await db.transaction().execute(async (transaction) => {
    // Read again under the write lock, in case another process has just migrated.
    for (const migration of MIGRATIONS.slice(readVersion(file))) {
      await migration(transaction, SCHEMA_DIALECT);
    }
    file.pragma(`application_id = ${APPLICATION_ID}`);
    file.pragma(`user_version = ${MIGRATIONS.length}`);
  });
  // A migration can make the WAL as large as the database.
  connection.truncateWal();
}
