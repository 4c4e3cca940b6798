import type {
  CompiledQuery,
  DatabaseConnection,
  Driver,
  QueryResult,
  TransactionSettings,
} from "kysely";
import pg from "pg";
import { messageOf } from "../../protocol/errors.ts";
import { CommitInDoubt, streamQuery } from "../database.ts";
import { LongJson } from "../long-json.ts";

/** In milliseconds. Zero is no limit. */
export interface Timeouts {
  /** For a new connection, or for a free one. */
  connect: number;
  /** For a statement, and for the pause between two statements of a transaction. */
  statement: number;
}

const POOL_SIZE = 10;
const IDLE_MS = 60_000;
const KEEP_ALIVE_MS = 10_000;

/** The server gets to report its own time-out first, which leaves the connection usable. */
const CLIENT_PATIENCE = 1.25;

/** A foreign-key violation, a serialization failure and a deadlock: a race that was lost. */
const LOST_RACES = new Set(["23503", "40001", "40P01"]);

/** The connection broke in use. The server rolls back whatever it had not committed. */
class ConnectionLost extends Error {}

export function isTransient(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return LOST_RACES.has(error.code ?? "");
  return error instanceof ConnectionLost;
}

/** Kysely's driver over a pool, which gets a connection back only if it is known to be clean. */
export class PoolDriver implements Driver {
  readonly #pool: pg.Pool;
  readonly #timeouts: Timeouts;

  constructor(url: string, timeouts: Timeouts) {
    // For this pool alone. Sequence numbers and times stay far below 2^53.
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

    // An error event that nobody hears ends the process. Nothing more is needed of these: the pool
    // drops an idle connection that failed, and one in use fails its next statement.
    this.#pool.on("error", () => {});
    this.#pool.on("connect", (client) => client.on("error", () => {}));
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<Connection> {
    try {
      return new Connection(await this.#pool.connect(), this.#timeouts.statement * CLIENT_PATIENCE);
    } catch (error) {
      throw new Error(messageOf(error));
    }
  }

  async beginTransaction(connection: Connection, settings: TransactionSettings): Promise<void> {
    const { isolationLevel = "read committed", accessMode = "read write" } = settings;
    const { statement } = this.#timeouts;

    // Set for each transaction, not for the session, which a pooler in between may not keep.
    // The second limit frees the locks of a replica that froze. Compiling costs more than it saves.
    await connection.control(
      `begin isolation level ${isolationLevel} ${accessMode};
      set local statement_timeout = ${statement};
      set local idle_in_transaction_session_timeout = ${statement};
      set local jit = off`,
    );
    connection.mayHaveWritten = accessMode === "read write";
  }

  async commitTransaction(connection: Connection): Promise<void> {
    try {
      await connection.run("commit");
    } catch (error) {
      if (connection.isBroken && connection.mayHaveWritten) {
        throw new CommitInDoubt(messageOf(error));
      }
      throw error;
    }
  }

  /** It never throws, which would hide the failure that led here. */
  async rollbackTransaction(connection: Connection): Promise<void> {
    if (!connection.isBroken) await connection.control("rollback").catch(() => {});
  }

  async releaseConnection(connection: Connection): Promise<void> {
    connection.release();
  }

  destroy(): Promise<void> {
    return this.#pool.end();
  }
}

class Connection implements DatabaseConnection {
  readonly #client: pg.PoolClient;
  readonly #patienceMs: number;
  isBroken = false;
  mayHaveWritten = false;

  constructor(client: pg.PoolClient, patienceMs: number) {
    this.#client = client;
    this.#patienceMs = patienceMs;
  }

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    // PostgreSQL refuses text with a NUL, so no row holds any. Null too is equal to nothing.
    const values = parameters.map((each) =>
      typeof each === "string" && each.includes("\0") ? null : LongJson.whole(each),
    );
    return { rows: (await this.run(sql, values)).rows };
  }

  readonly streamQuery = streamQuery;

  async run(text: string, values?: unknown[]): Promise<pg.QueryResult> {
    let timer: NodeJS.Timeout | undefined;
    const silence = new Promise<undefined>((resolve) => {
      if (this.#patienceMs > 0) timer = setTimeout(() => resolve(undefined), this.#patienceMs);
    });

    let result: pg.QueryResult | undefined;
    try {
      result = await Promise.race([this.#client.query(text, values), silence]);
    } catch (error) {
      if (leavesSessionOpen(error)) throw error;
      this.isBroken = true;
      // Not as a cause: pg hangs its client on some errors, and the client holds the password.
      throw new ConnectionLost(messageOf(error));
    } finally {
      clearTimeout(timer);
    }

    if (result) return result;
    this.isBroken = true;
    throw new Error(`it gave no answer for ${this.#patienceMs / 1000} s`);
  }

  /** If this fails, nobody knows whether a transaction is open. */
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

/** Severities are translated, so this goes by the classes of code that can end a session. */
function leavesSessionOpen(error: unknown): boolean {
  return error instanceof pg.DatabaseError && !/^(08|25P0[34]|57P|XX)/.test(error.code ?? "XX");
}
