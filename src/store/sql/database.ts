import type { Locks } from "./locks.ts";
import type { SearchDialect } from "./search-dialect.ts";
import type { DataTable, Db, Scope } from "./tables.ts";

/** Why a database is opened. An export never creates one, and only serving has time-outs. */
export type DatabasePurpose = "serve" | "export" | "import";

export const NEVER_USED = "Callsign has never used it. Name the database with --db.";

/** An open, migrated database, with hooks for what SQLite and PostgreSQL do differently. */
export interface SqlDatabase {
  db: Db;
  /** A separate connection for write transactions. Without it, they use `db`. */
  writer?: Db;
  locks: Locks;
  search: SearchDialect;
  /** True if write transactions run concurrently, and so need row locks. */
  locksRows?: boolean;
  /** Tells whether a transaction that failed with this error is worth retrying. */
  isTransient?(error: unknown): boolean;
  /** Tells whether a transaction failed with this error because `Lock.isHeld` was not met. */
  isLockLost?(error: unknown): boolean;
  /** Waits for the tenant's other deletions. Only a database with concurrent writers needs it. */
  beforeDelete?(scope: Scope): Promise<void>;
  /** Removes the copies of deleted rows that the database still keeps, such as in its WAL. */
  afterDelete?(): Promise<void>;
  /** Blocks all other writers until the transaction ends, if writers can run concurrently. */
  excludeWriters?(transaction: Db): Promise<void>;
  /** Makes every later `seq` of a table greater than `past`. */
  advanceSequence(transaction: Db, table: DataTable, past: number): Promise<void>;
  close(): Promise<void>;
}

/** A commit was sent and no answer came, so the transaction may have taken effect. */
export class CommitInDoubt extends Error {}

/** Kysely requires this method on every connection, but the store never streams a query. */
export function streamQuery(): never {
  throw new Error("The store reads in batches, and streams no query.");
}
