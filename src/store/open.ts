import { messageOf } from "../protocol/errors.ts";
import type { Store } from "../turn/store.ts";
import { IN_MEMORY, parseLocation } from "./location.ts";
import type { DatabasePurpose, SqlDatabase } from "./sql/database.ts";
import { connectSqlite } from "./sql/sqlite/connect.ts";
import { takeServeLock } from "./sql/sqlite/serve-lock.ts";
import { sqlStore } from "./sql-store.ts";

/** Opens an SQLite file, `:memory:` or a PostgreSQL URL, and runs any pending migrations. */
export async function openStore(location: string, onMigrating?: () => void): Promise<Store> {
  return sqlStore(await openDatabase(location, "serve", onMigrating));
}

/**
 * Throws if another server is using this SQLite file. Otherwise it keeps others out until the
 * returned function is called. Replicas may share a PostgreSQL database, so that needs no lock.
 */
export function lockForServing(text: string): () => void {
  const location = parseLocation(text);
  if (location.kind !== "sqlite" || location.path === IN_MEMORY) return () => {};
  try {
    return takeServeLock(location.path);
  } catch (cause) {
    throw new Error(`Cannot open the database ${location.path}: ${messageOf(cause)}`, { cause });
  }
}

export async function openDatabase(
  text: string,
  purpose: DatabasePurpose,
  onMigrating?: () => void,
): Promise<SqlDatabase> {
  const location = parseLocation(text);
  switch (location.kind) {
    case "sqlite":
      return connectSqlite(location.path, purpose, onMigrating);
    case "postgres": {
      const { connectPostgres, DEFAULT_TIMING } = await import("./sql/postgres/connect.ts");
      return connectPostgres(location.url, purpose, DEFAULT_TIMING, onMigrating).catch((cause) => {
        const lacksPassword = /client password must be a/.test(messageOf(cause));
        const reason = lacksPassword
          ? "it needs a password, in the URL or in PGPASSWORD."
          : messageOf(cause);
        throw new Error(`Cannot open the database ${location.printable}: ${reason}`);
      });
    }
    case "unusable":
      throw new Error(`Cannot open the database: ${location.reason}`);
  }
}

/** Returns a location that is safe to print: a URL loses its password and its query. */
export function describeLocation(text: string): string {
  const location = parseLocation(text);
  switch (location.kind) {
    case "sqlite":
      return location.path;
    case "postgres":
      return location.printable;
    case "unusable":
      return "(an unusable URL)";
  }
}
