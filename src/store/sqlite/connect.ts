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
import { messageOf } from "../../protocol/errors.ts";
import { NEVER_USED, type SqlDatabase, type Use } from "../database.ts";
import { IN_MEMORY } from "../location.ts";
import { localLocks } from "../locks.ts";
import { MIGRATIONS, type SchemaDialect } from "../migrations.ts";
import type { DataTable, Db, Tables } from "../tables.ts";
import { Connection } from "./connection.ts";
import { DirectDriver } from "./direct-driver.ts";
import { APPLICATION_ID, prepareFile, readVersion } from "./file.ts";
import { Writer } from "./writer.ts";

const SCHEMA_DIALECT: SchemaDialect = {
  withSequence: (table) =>
    table.addColumn("seq", "integer", (column) => column.primaryKey().autoIncrement()),
  byItemId: (index) => index.columns(["id", "tenant"]),
};

/** Opens or creates a database, and brings it up to date. One that it refuses is left untouched. */
export async function connectSqlite(
  path: string,
  use: Use = "serve",
  onMigrating?: () => void,
): Promise<SqlDatabase> {
  let connection: Connection | undefined;
  try {
    if (use === "export" && (path === IN_MEMORY || !existsSync(path))) {
      throw new Error("there is no such file. Name the database with --db.");
    }
    if (path !== IN_MEMORY) prepareFile(path);
    connection = new Connection(path);
    const version = readVersion(connection.file);
    if (version === 0 && use === "export") throw new Error(NEVER_USED);
    if (version > 0 && version < MIGRATIONS.length) onMigrating?.();
    return await databaseIn(connection, use);
  } catch (cause) {
    connection?.file.close();
    throw new Error(`Cannot open the database ${path}: ${messageOf(cause)}`, { cause });
  }
}

async function databaseIn(connection: Connection, use: Use): Promise<SqlDatabase> {
  const db = kyselyOn(new DirectDriver(connection.configure()));
  await migrate(db, connection);

  // A second connection cannot reach a database in memory, and a transfer holds up nobody.
  const isThreaded = use === "serve" && !connection.file.memory;
  const writer = isThreaded ? new Writer(resolve(connection.file.name)) : undefined;
  return {
    db,
    writer: writer && kyselyOn(writer),
    locks: localLocks(),
    // Holding the reader's connection keeps our own reads out of the way.
    afterDelete: () => db.connection().execute(async () => (writer ?? connection).emptyLog()),
    advanceSequence,
    async close() {
      await writer?.destroy();
      await db.destroy();
    },
  };
}

function kyselyOn(driver: Driver): Db {
  const dialect = {
    createDriver: () => driver,
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db: Kysely<unknown>) => new SqliteIntrospector(db),
  };
  return new Kysely<Tables>({ dialect });
}

async function advanceSequence(db: Db, table: DataTable, past: number): Promise<void> {
  // A table has no row here until something has been inserted in it.
  await sql`insert into sqlite_sequence select ${table}, 0
    where not exists (select 1 from sqlite_sequence where name = ${table})`.execute(db);
  await sql`update sqlite_sequence set seq = max(seq, cast(${past} as integer))
    where name = ${table}`.execute(db);
}

async function migrate(db: Db, connection: Connection): Promise<void> {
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
  // It may have grown as large as the database.
  connection.emptyLog();
}
