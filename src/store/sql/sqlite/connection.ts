import Database from "better-sqlite3";
import { LRUCache } from "lru-cache";

/** How long a write waits for another process to release the database's lock. */
export const BUSY_TIMEOUT_MS = 5000;

/** The statement cache is bounded, because each length of an `in` list is a different statement. */
const MAX_CACHED_STATEMENTS = 200;
const MAX_CACHED_SQL_LENGTH = 20_000;

/** A prepared statement. Its rows are `never` so that the caller of `run` can name their type. */
type Statement = Database.Statement<[readonly unknown[]], never>;

/** Tells whether a statement failed because another connection holds a lock. */
export function isBusy(error: unknown): boolean {
  return error instanceof Database.SqliteError && error.code.startsWith("SQLITE_BUSY");
}

/** A connection with a statement cache. Only the thread that opened it may use it. */
export class SqliteConnection {
  readonly file: Database.Database;
  readonly #statements = new LRUCache<string, Statement>({ max: MAX_CACHED_STATEMENTS });

  constructor(path: string, options?: Database.Options) {
    this.file = new Database(path, { timeout: BUSY_TIMEOUT_MS, ...options });
  }

  /** Sets the pragmas. This may change the file, so call it only once the file is accepted. */
  configure(): this {
    const { file } = this;
    file.pragma("journal_mode = WAL");
    // An acknowledged turn must survive a power cut, and deleted text must not stay on disk.
    file.pragma("synchronous = FULL");
    file.pragma("secure_delete = ON");
    file.pragma("temp_store = MEMORY");
    file.pragma("foreign_keys = ON");
    return this;
  }

  run<Row>(sql: string, parameters: readonly unknown[] = []): Row[] {
    const statement = this.#prepare(sql);
    if (statement.reader) return statement.all(parameters);
    statement.run(parameters);
    return [];
  }

  /**
   * Checkpoints and truncates the WAL, which keeps old copies of pages after their text is erased.
   * If a backup or a full disk prevents that, the next deletion or the close does it.
   */
  truncateWal(): void {
    const timeout = this.file.pragma("busy_timeout", { simple: true });
    this.file.pragma("busy_timeout = 0");
    try {
      this.file.pragma("wal_checkpoint(TRUNCATE)");
    } catch {
      // The deletion has been committed, and must not be reported as failed.
    } finally {
      this.file.pragma(`busy_timeout = ${timeout}`);
    }
  }

  #prepare(sql: string): Statement {
    const cached = this.#statements.get(sql);
    if (cached) return cached;

    const statement = this.file.prepare<[readonly unknown[]], never>(sql);
    if (sql.length <= MAX_CACHED_SQL_LENGTH) this.#statements.set(sql, statement);
    return statement;
  }
}
