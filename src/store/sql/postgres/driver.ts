import type {
  CompiledQuery,
  DatabaseConnection,
  Driver,
  QueryResult,
  TransactionSettings,
} from "kysely";
import pg from "pg";
import { LongJson } from "../../../base/long-json.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { CommitInDoubt, streamQuery } from "../database.ts";

/** Time-outs in milliseconds, where zero means no limit. */
export interface PoolTimeouts {
  /** The longest wait for a new connection, or for a free one from the pool. */
  connect: number;
  /** The limit on a statement, and on the idle time between two statements of a transaction. */
  statement: number;
}

const POOL_SIZE = 10;
const IDLE_MS = 60_000;
const KEEP_ALIVE_MS = 10_000;

/** The client waits longer than the server, whose own time-out leaves the connection usable. */
const CLIENT_TIMEOUT_FACTOR = 1.25;

/** The SQLSTATEs of a lost race: foreign-key violation, serialization failure and deadlock. */
const RETRYABLE_CODES = new Set(["23503", "40001", "40P01"]);

/** The connection broke while in use. The server rolls back whatever it had not committed. */
class ConnectionLost extends Error {}

export function isTransient(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return RETRYABLE_CODES.has(error.code ?? "");
  return error instanceof ConnectionLost;
}

/** A Kysely driver over a `pg` pool. It reuses a connection only if that is known to be clean. */
export class PoolDriver implements Driver {
  readonly #pool: pg.Pool;
  readonly #timeouts: PoolTimeouts;

  constructor(url: string, timeouts: PoolTimeouts) {
    // Read bigints as numbers, in this pool only. Sequences and times stay far below 2^53.
    const types = new pg.TypeOverrides();
    types.setTypeParser(pg.types.builtins.INT8, Number);

    this.#timeouts = timeouts;
    this.#pool = new pg.Pool({
      connectionString: url,
      fallback_application_name: "callsign",
      types,
      max: POOL_SIZE,
      connectionTimeoutMillis: timeouts.connect,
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
    try {
      return new PostgresConnection(
        await this.#pool.connect(),
        this.#timeouts.statement * CLIENT_TIMEOUT_FACTOR,
      );
    } catch (error) {
      throw new Error(messageOf(error));
    }
  }

  async beginTransaction(
    connection: PostgresConnection,
    settings: TransactionSettings,
  ): Promise<void> {
    const { isolationLevel = "read committed", accessMode = "read write" } = settings;
    const { statement } = this.#timeouts;

    // These are set for each transaction, because a pooler such as PgBouncer may not keep session
    // settings. The idle limit frees the locks of a frozen replica. JIT costs more than it saves.
    await connection.control(
      `begin isolation level ${isolationLevel} ${accessMode};
      set local statement_timeout = ${statement};
      set local idle_in_transaction_session_timeout = ${statement};
      set local jit = off`,
    );
    connection.mayHaveWritten = accessMode === "read write";
  }

  async commitTransaction(connection: PostgresConnection): Promise<void> {
    try {
      await connection.run("commit");
    } catch (error) {
      if (connection.isBroken && connection.mayHaveWritten) {
        throw new CommitInDoubt(messageOf(error));
      }
      throw error;
    }
  }

  /** Never throws, because an error here would hide the failure that caused the rollback. */
  async rollbackTransaction(connection: PostgresConnection): Promise<void> {
    if (!connection.isBroken) await connection.control("rollback").catch(() => {});
  }

  async releaseConnection(connection: PostgresConnection): Promise<void> {
    connection.release();
  }

  destroy(): Promise<void> {
    return this.#pool.end();
  }
}

class PostgresConnection implements DatabaseConnection {
  readonly #client: pg.PoolClient;
  readonly #timeoutMs: number;
  isBroken = false;
  mayHaveWritten = false;

  constructor(client: pg.PoolClient, timeoutMs: number) {
    this.#client = client;
    this.#timeoutMs = timeoutMs;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    // PostgreSQL refuses text with a NUL, so no row can match it. Null also matches no row.
    const values = parameters.map((each) =>
      typeof each === "string" && each.includes("\0") ? null : LongJson.whole(each),
    );
    return { rows: (await this.run(sql, values)).rows };
  }

  readonly streamQuery = streamQuery;

  async run(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    let timer: NodeJS.Timeout | undefined;
    const timeout = new Promise<undefined>((resolve) => {
      if (this.#timeoutMs > 0) timer = setTimeout(() => resolve(undefined), this.#timeoutMs);
    });

    let result: pg.QueryResult | undefined;
    try {
      result = await Promise.race([this.#client.query(text, values), timeout]);
    } catch (error) {
      if (leavesSessionOpen(error)) throw error;
      this.isBroken = true;
      // The error is not kept as `cause`: pg attaches its client, with the password, to some.
      throw new ConnectionLost(messageOf(error));
    } finally {
      clearTimeout(timer);
    }

    if (result) return result;
    this.isBroken = true;
    throw new Error(`it gave no answer for ${this.#timeoutMs / 1000} s`);
  }

  /** Runs BEGIN or ROLLBACK. A failure leaves the state unknown, so it breaks the connection. */
  async control(text: string): Promise<void> {
    try {
      await this.run(text);
    } catch (error) {
      this.isBroken = true;
      throw error;
    }
  }

  release(): void {
    this.#client.release(this.isBroken);
  }
}

/**
 * Tells whether the session survives an error. It goes by SQLSTATE, as severities are localized.
 */
function leavesSessionOpen(error: unknown): boolean {
  return error instanceof pg.DatabaseError && !/^(08|25P0[34]|57P|XX)/.test(error.code ?? "XX");
}
