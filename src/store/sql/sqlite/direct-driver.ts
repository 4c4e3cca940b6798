import type {
  CompiledQuery,
  DatabaseConnection,
  Driver,
  QueryResult,
  TransactionSettings,
} from "kysely";
import { LongJson } from "../../../base/long-json.ts";
import { streamQuery } from "../database.ts";
import type { SqliteConnection } from "./connection.ts";
import { createMutex } from "./mutex.ts";

/** A Kysely driver that runs one transaction at a time on the calling thread. */
export class DirectDriver implements Driver, DatabaseConnection {
  readonly #connection: SqliteConnection;
  readonly #acquire = createMutex();
  #release: (() => void) | undefined;

  constructor(connection: SqliteConnection) {
    this.#connection = connection;
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<DatabaseConnection> {
    this.#release = await this.#acquire();
    return this;
  }

  /** A write takes its lock at once, when SQLite can wait for it. A later upgrade would fail. */
  async beginTransaction(_: unknown, { accessMode }: TransactionSettings): Promise<void> {
    this.#connection.run(accessMode === "read only" ? "begin" : "begin immediate");
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    return { rows: this.#connection.run(sql, parameters.map(LongJson.whole)) };
  }

  readonly streamQuery = streamQuery;

  async commitTransaction(): Promise<void> {
    this.#connection.run("commit");
  }

  /** On a full disk SQLite rolls back by itself, and a second rollback would hide the cause. */
  async rollbackTransaction(): Promise<void> {
    if (this.#connection.file.inTransaction) this.#connection.run("rollback");
  }

  async releaseConnection(): Promise<void> {
    this.#release?.();
  }

  async destroy(): Promise<void> {
    this.#connection.file.close();
  }
}
