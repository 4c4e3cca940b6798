import { messageOf } from "../protocol/errors.ts";
import type { Store } from "../turn/store.ts";
import type { SqlDatabase, Use } from "./database.ts";
import { parseLocation } from "./location.ts";
import { sqlStore } from "./sql-store.ts";
import { connectSqlite } from "./sqlite/connect.ts";

/** Opens an SQLite file, `:memory:` or a PostgreSQL URL, and brings it up to date. */
export async function openStore(location: string, onMigrating?: () => void): Promise<Store> {
  return sqlStore(await openDatabase(location, "serve", onMigrating));
}

export async function openDatabase(
  text: string,
  use: Use,
  onMigrating?: () => void,
): Promise<SqlDatabase> {
  const location = parseLocation(text);
  switch (location.kind) {
    case "sqlite":
      return connectSqlite(location.path, use, onMigrating);
    case "postgres": {
      const { connectPostgres, STANDARD_TIMING } = await import("./postgres/connect.ts");
      return connectPostgres(location.url, use, STANDARD_TIMING, onMigrating).catch((cause) => {
        const lacksPassword = /client password must be a/.test(messageOf(cause));
        const fault = lacksPassword
          ? "it needs a password, in the URL or in PGPASSWORD."
          : messageOf(cause);
        throw new Error(`Cannot open the database ${location.shown}: ${fault}`);
      });
    }
    case "unusable":
      throw new Error(`Cannot open the database: ${location.reason}`);
  }
}

/** Safe to print: a URL loses its password and its query. */
export function describeLocation(text: string): string {
  const location = parseLocation(text);
  switch (location.kind) {
    case "sqlite":
      return location.path;
    case "postgres":
      return location.shown;
    case "unusable":
      return "(an unusable URL)";
  }
}
