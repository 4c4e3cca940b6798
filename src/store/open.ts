import { messageOf } from "../protocol/errors.ts";
import type { Store } from "../turn/store.ts";
import { parseLocation } from "./location.ts";
import type { DatabasePurpose, SqlDatabase } from "./sql/database.ts";
import { connectSqlite } from "./sql/sqlite/connect.ts";
import { sqlStore } from "./sql-store.ts";

/** Opens an SQLite file, `:memory:` or a PostgreSQL URL, and runs any pending migrations. */
export async function openStore(location: string, onMigrating?: () => void): Promise<Store> {
  return sqlStore(await openDatabase(location, "serve", onMigrating));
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
