import type { Driver, TransactionSettings } from "kysely";
import pg from "pg";
import { messageOf } from "../../../protocol/errors.ts";
import { ConnectionLost, PostgresConnection } from "./connection.ts";

/** Time-outs in milliseconds, where zero means no limit. */
export interface PoolTimeouts {
  /** The longest wait for a new connection, or for a free one from the pool. */
  connect: number;
  /** The limit on a statement, and on the idle time between two statements of a transaction. */
  statement: number;
}

export interface PoolOptions extends PoolTimeouts {
  /** Whether a change that returns no rows is sent with the next statement, and fails there. */
  queuesChanges: boolean;
}

const POOL_SIZE = 10;
const IDLE_MS = 60_000;
const KEEP_ALIVE_MS = 10_000;

/** The SQLSTATEs of a lost race: foreign-key violation, serialization failure and deadlock. */
const RETRYABLE_CODES = new Set(["23503", "40001", "40P01"]);

export function isTransient(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return RETRYABLE_CODES.has(error.code ?? "");
  return error instanceof ConnectionLost;
}

/** A Kysely driver over a `pg` pool. It reuses a connection only if that is known to be clean. */
export class PoolDriver implements Driver {
  readonly #pool: pg.Pool;
  readonly #options: PoolOptions;

  constructor(url: string, options: PoolOptions) {
    // Read bigints as numbers, in this pool only. Sequences and times stay far below 2^53.
    const types = new pg.TypeOverrides();
    types.setTypeParser(pg.types.builtins.INT8, Number);

    this.#options = options;
    this.#pool = new pg.Pool({
      connectionString: url,
      fallback_application_name: "callsign",
      types,
      max: POOL_SIZE,
      connectionTimeoutMillis: options.connect,
      pipeline: true,
      idleTimeoutMillis: IDLE_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    });

    // An error event without a listener ends the process. These listeners need do nothing: the pool
    // drops an idle connection that failed, and one in use fails its next statement.
    this.#pool.on("error", () => {});
    this.#pool.on("connect", (client) => client.on("error", () => {}));
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<PostgresConnection> {
    const { statement, queuesChanges } = this.#options;
    try {
      return new PostgresConnection(await this.#pool.connect(), statement, queuesChanges);
    } catch (error) {
      throw new Error(messageOf(error));
    }
  }

  async beginTransaction(
    connection: PostgresConnection,
    settings: TransactionSettings,
  ): Promise<void> {
    connection.begin(settings);
  }

  commitTransaction(connection: PostgresConnection): Promise<void> {
    return connection.commit();
  }

  rollbackTransaction(connection: PostgresConnection): Promise<void> {
    return connection.rollback();
  }

  async releaseConnection(connection: PostgresConnection): Promise<void> {
    connection.release();
  }

  destroy(): Promise<void> {
    return this.#pool.end();
  }
}
