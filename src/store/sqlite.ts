import { existsSync } from "node:fs";
import Database from "better-sqlite3";
import { Kysely, SqliteDialect, SqliteDriver, sql, type TransactionSettings } from "kysely";
import { messageOf } from "../protocol/errors.ts";
import type { Store } from "../turn/store.ts";
import { NEVER_USED, type SqlDatabase, type Use } from "./database.ts";
import { IN_MEMORY } from "./location.ts";
import { localLocks } from "./locks.ts";
import { MIGRATIONS, type SchemaDialect } from "./migrations.ts";
import { sqlStore } from "./sql-store.ts";
import { APPLICATION_ID, prepareFile, readVersion } from "./sqlite-file.ts";
import type { DataTable, Db, Tables } from "./tables.ts";

/** How long a write waits for another process's. */
const BUSY_TIMEOUT_MS = 5000;

const SCHEMA_DIALECT: SchemaDialect = {
  withSequence: (table) =>
    table.addColumn("seq", "integer", (column) => column.primaryKey().autoIncrement()),
  byItemId: (index) => index.columns(["id", "tenant"]),
};

export async function openSqlite(path: string): Promise<Store> {
  return sqlStore(await connectSqlite(path));
}

/** Opens or creates a database, and brings it up to date. One that it refuses is left untouched. */
export async function connectSqlite(path: string, use: Use = "serve"): Promise<SqlDatabase> {
  let file: Database.Database | undefined;
  try {
    if (use === "export" && (path === IN_MEMORY || !existsSync(path))) {
      throw new Error("there is no such file. Name the database with --db.");
    }
    if (path !== IN_MEMORY) prepareFile(path);
    file = new Database(path, { timeout: BUSY_TIMEOUT_MS });
    if (readVersion(file) === 0 && use === "export") throw new Error(NEVER_USED);
    return await databaseIn(file);
  } catch (cause) {
    file?.close();
    throw new Error(`Cannot open the database ${path}: ${messageOf(cause)}`, { cause });
  }
}

async function databaseIn(file: Database.Database): Promise<SqlDatabase> {
  file.pragma("journal_mode = WAL");
  // A turn that was announced must outlive a power cut, and deleted text must not linger.
  file.pragma("synchronous = FULL");
  file.pragma("secure_delete = ON");
  file.pragma("foreign_keys = ON");

  const db = new Kysely<Tables>({ dialect: new Dialect(file) });
  await migrate(db, file);
  return {
    db,
    locks: localLocks(),
    afterDelete: () => emptyLog(db, file),
    advanceSequence,
    close: () => db.destroy(),
  };
}

async function advanceSequence(db: Db, table: DataTable, past: number): Promise<void> {
  // A table has no row here until something has been inserted in it.
  await sql`insert into sqlite_sequence select ${table}, 0
    where not exists (select 1 from sqlite_sequence where name = ${table})`.execute(db);
  await sql`update sqlite_sequence set seq = max(seq, cast(${past} as integer))
    where name = ${table}`.execute(db);
}

/**
 * Erased text is overwritten in the file, but the log keeps older copies of its pages until it is
 * emptied. Where a backup or a full disk prevents that, the next deletion or the close does it.
 */
async function emptyLog(db: Db, file: Database.Database): Promise<void> {
  // Holding the connection keeps this out of every transaction.
  await db.connection().execute(async () => {
    file.pragma("busy_timeout = 0");
    try {
      file.pragma("wal_checkpoint(TRUNCATE)");
    } catch {
      // The deletion has been committed, and must not be reported as failed.
    } finally {
      file.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  });
}

async function migrate(db: Db, file: Database.Database): Promise<void> {
  if (readVersion(file) === MIGRATIONS.length) return;

  await db.transaction().execute(async (transaction) => {
    // Read again under the write lock, in case another process has just migrated.
    for (const migration of MIGRATIONS.slice(readVersion(file))) {
      await migration(transaction, SCHEMA_DIALECT);
    }
    file.pragma(`application_id = ${APPLICATION_ID}`);
    file.pragma(`user_version = ${MIGRATIONS.length}`);
  });
}

class Dialect extends SqliteDialect {
  readonly #file: Database.Database;

  constructor(file: Database.Database) {
    super({ database: file });
    this.#file = file;
  }

  override createDriver() {
    return new Driver(this.#file);
  }
}

class Driver extends SqliteDriver {
  readonly #file: Database.Database;

  constructor(file: Database.Database) {
    super({ database: file });
    this.#file = file;
  }

  /** A writer takes its lock at the start, where it can wait for one. Later it could only fail. */
  override async beginTransaction(_: unknown, settings?: TransactionSettings): Promise<void> {
    this.#file.exec(settings?.accessMode === "read only" ? "begin" : "begin immediate");
  }

  /** On a full disk SQLite rolls back by itself, and a second try would hide the cause. */
  override async rollbackTransaction(): Promise<void> {
    if (this.#file.inTransaction) this.#file.exec("rollback");
  }
}
