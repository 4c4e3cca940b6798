import { closeSync, existsSync, mkdirSync, openSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";
import { refuseNewer } from "../migrations.ts";

/** "CSGN" in ASCII. In the file's header, it tells our databases from those of other programs. */
export const APPLICATION_ID = 0x4353474e;

const NOT_A_DATABASE = "it is not an SQLite database. Choose another file with --db.";
const FOREIGN = "it belongs to another program. Choose another file with --db.";

/** Creates a missing file. Refuses a foreign file that opening it for writing would change. */
export function prepareFile(path: string): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) {
    mkdirSync(dirname(path), { recursive: true });
    // The file holds people's conversations, so only its owner may read it.
    closeSync(openSync(path, "a", 0o600));
    return;
  }

  if (stats.isDirectory()) throw new Error("it is a folder. Name a file in it with --db.");
  // SQLite takes a file of one byte for an empty one, and would overwrite it.
  if (stats.size === 1) throw new Error(NOT_A_DATABASE);

  // A writable connection would apply a pending WAL or journal, even to a file that is refused.
  if (!hasLog(realpathSync(path))) return;
  const file = new Database(path, { readonly: true });
  try {
    readVersion(file);
  } finally {
    file.close();
  }
}

/** Tells whether a WAL or a rollback journal lies beside a database, given its real path. */
export function hasLog(target: string): boolean {
  return existsSync(`${target}-wal`) || existsSync(`${target}-journal`);
}

/** Returns the storage version. Throws for another program's database, or a newer release's. */
export function readVersion(file: Database.Database): number {
  const { version, application, hasTables } = readHeader(file);
  const isBlank = application === 0 && version === 0 && !hasTables;

  if (application !== APPLICATION_ID && !isBlank) throw new Error(FOREIGN);
  refuseNewer(version);
  return version;
}

function readHeader(file: Database.Database) {
  // Read in one transaction, in case another process is migrating the file right now.
  const read = file.transaction(() => ({
    version: Number(file.pragma("user_version", { simple: true })),
    application: file.pragma("application_id", { simple: true }),
    hasTables: file.prepare("select 1 from sqlite_schema").get() !== undefined,
  }));

  try {
    return read();
  } catch (cause) {
    const code = cause instanceof Database.SqliteError ? cause.code : undefined;
    if (code === "SQLITE_NOTADB") throw new Error(NOT_A_DATABASE, { cause });
    // Callsign's databases use a WAL, so one with a rollback journal is another program's.
    if (code === "SQLITE_READONLY_ROLLBACK") throw new Error(FOREIGN, { cause });
    throw cause;
  }
}
