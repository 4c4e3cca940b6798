import Database from "better-sqlite3";
import { LRUCache } from "lru-cache";

/** How long a write waits for another process's. */
export const BUSY_TIMEOUT_MS = 5000;

/** A list of any length makes a statement of its own, so they cannot all be kept. */
const KEPT_STATEMENTS = 200;
const KEPT_LENGTH = 20_000;

/** It is for the caller to know what its rows hold. */
type Statement = Database.Statement<[readonly unknown[]], never>;

/** One connection to a database, on the thread that made it. */
export class Connection {
  readonly file: Database.Database;
  readonly #statements = new LRUCache<string, Statement>({ max: KEPT_STATEMENTS });

  constructor(path: string, options?: Database.Options) {
    this.file = new Database(path, { timeout: BUSY_TIMEOUT_MS, ...options });
  }

  /** This may change the file, so it comes after any refusal of that. */
  configure(): this {
    const { file } = this;
    file.pragma("journal_mode = WAL");
    // A turn that was announced must outlive a power cut, and deleted text must not linger.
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
   * Erased text is overwritten in the file, but the log keeps older copies of its pages until it is
   * emptied. Where a backup or a full disk prevents that, the next deletion or the close does it.
   */
  emptyLog(): void {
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
    const kept = this.#statements.get(sql);
    if (kept) return kept;

    const statement = this.file.prepare<[readonly unknown[]], never>(sql);
    if (sql.length <= KEPT_LENGTH) this.#statements.set(sql, statement);
    return statement;
  }
}
