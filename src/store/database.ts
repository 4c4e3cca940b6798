import type { Locks } from "./locks.ts";
import type { DataTable, Db, Scope } from "./tables.ts";

/** An export creates no database, and neither an export nor an import has time-outs. */
export type Use = "serve" | "export" | "import";

export const NEVER_USED = "Callsign has never used it. Name the database with --db.";

/** A database that has had the migrations, with the little that each kind does differently. */
export interface SqlDatabase {
  db: Db;
  /** Where a server's write transactions go, if not to `db`. */
  writer?: Db;
  locks: Locks;
  /** Its writers run side by side, and keep out of each other's way with locks on rows. */
  locksRows?: boolean;
  /** Whether a transaction that failed in this way may well succeed if it is run again. */
  isTransient?(error: unknown): boolean;
  /** Waits for the tenant's other deletions, where writers run side by side. */
  beforeDelete?(scope: Scope): Promise<void>;
  /** Clears away whatever copies of deleted rows the database still keeps. */
  afterDelete?(): Promise<void>;
  /** Keeps all other writers out until the transaction ends, where they run side by side. */
  excludeWriters?(transaction: Db): Promise<void>;
  /** Makes every later `seq` of a table greater than `past`. */
  advanceSequence(transaction: Db, table: DataTable, past: number): Promise<void>;
  close(): Promise<void>;
}

/** A commit was sent and no answer came, so the transaction may have taken effect. */
export class CommitInDoubt extends Error {}

/** Kysely asks this of every connection. */
export function streamQuery(): never {
  throw new Error("The store reads in batches, and streams no query.");
}
