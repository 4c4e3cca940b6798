import type { CompiledQuery, DatabaseConnection, QueryResult, TransactionSettings } from "kysely";
import pg from "pg";
import { LongJson } from "../../../base/long-json.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { CommitInDoubt, streamQuery } from "../database.ts";

/** The client waits longer than the server, whose own time-out leaves the connection usable. */
const CLIENT_TIMEOUT_FACTOR = 1.25;

/** Queued statements are sent once they hold this much text, or this many parameters. */
const BATCH_LENGTH = 512 * 1024;
const BATCH_PARAMETERS = 4096;

/** The connection broke while in use. The server rolls back whatever it had not committed. */
export class ConnectionLost extends Error {}

interface Statement {
  text: string;
  values?: unknown[];
}

const COMMIT: Statement = { text: "commit" };

/**
 * A pooled connection that pipelines its statements. Those whose answers nobody needs, such as
 * BEGIN, are queued, and share a round trip with the next one that returns rows.
 */
export class PostgresConnection implements DatabaseConnection {
  readonly #client: pg.PoolClient;
  readonly #timeoutMs: number;
  readonly #queuesChanges: boolean;
  #queue: Statement[] = [];
  #queuedLength = 0;
  #queuedParameters = 0;
  #transaction: { mayWrite: boolean; hasAnswered: boolean } | undefined;
  #isBroken = false;

  constructor(client: pg.PoolClient, timeoutMs: number, queuesChanges: boolean) {
    this.#client = client;
    this.#timeoutMs = timeoutMs;
    this.#queuesChanges = queuesChanges;
  }

  begin({ isolationLevel = "read committed", accessMode = "read write" }: TransactionSettings) {
    this.#transaction = { mayWrite: accessMode === "read write", hasAnswered: false };
    // These are set for each transaction, because a pooler such as PgBouncer may not keep session
    // settings. The idle limit frees the locks of a frozen replica. JIT costs more than it saves.
    this.#queue.push({
      text: `begin isolation level ${isolationLevel} ${accessMode};
      set local statement_timeout = ${this.#timeoutMs};
      set local idle_in_transaction_session_timeout = ${this.#timeoutMs};
      set local jit = off`,
    });
  }

  async executeQuery<Row>({ sql, parameters, query }: CompiledQuery): Promise<QueryResult<Row>> {
    const statement = { text: sql, values: parameters.map(withoutNul) };
    for (const [at, value] of parameters.entries()) {
      // pg sends a buffer as it is, and the server reads it as UTF-8 text.
      if (value instanceof LongJson) statement.values[at] = Buffer.concat(await value.toBuffers());
    }
    if (!this.#transaction) return { rows: await this.#runAlone(statement) };

    this.#queue.push(statement);
    this.#queuedParameters += parameters.length;
    for (const value of statement.values) {
      if (typeof value === "string" || Buffer.isBuffer(value)) this.#queuedLength += value.length;
    }

    const isChange = /^(Insert|Update|Delete)/.test(query.kind);
    const isFull = this.#queuedLength > BATCH_LENGTH || this.#queuedParameters > BATCH_PARAMETERS;
    const mayWait = this.#queuesChanges && isChange && !("returning" in query && query.returning);
    if (mayWait && !isFull) return { rows: [] };
    return { rows: (await this.#send()).at(-1)?.rows ?? [] };
  }

  readonly streamQuery = streamQuery;

  async commit(): Promise<void> {
    const mayWrite = this.#transaction?.mayWrite;
    // COMMIT is never sent to a server that has not answered in this transaction, so that a server
    // which was gone or frozen all along is known to have saved nothing.
    if (mayWrite && !this.#transaction?.hasAnswered) await this.#send();

    this.#queue.push(COMMIT);
    try {
      await this.#send();
    } catch (error) {
      throw this.#isBroken && mayWrite ? new CommitInDoubt(messageOf(error)) : error;
    } finally {
      this.#transaction = undefined;
    }
  }

  /** Never throws, because an error here would hide the failure that caused the rollback. */
  async rollback(): Promise<void> {
    const isOpen = this.#transaction !== undefined && !this.#isBroken;
    this.#transaction = undefined;
    this.#queue = isOpen ? [{ text: "rollback" }] : [];
    if (isOpen) await this.#send().catch(() => this.#break());
  }

  release(): void {
    this.#client.release(this.#isBroken);
  }

  /** Runs a statement in a transaction of its own, so that the time-outs apply to it. */
  async #runAlone(statement: Statement) {
    this.begin({});
    this.#transaction = undefined;
    this.#queue.push(statement, COMMIT);
    return (await this.#send()).at(-2)?.rows ?? [];
  }

  /**
   * Sends the queue in one write, and waits for every answer. It throws the first failure. After
   * that the server refuses the transaction's other statements, and takes COMMIT as ROLLBACK.
   */
  async #send(): Promise<pg.QueryResult[]> {
    const { stream } = this.#client.connection;
    stream.cork();
    const answers = this.#queue.map(({ text, values }) => this.#client.query(text, values));
    stream.uncork();
    this.#queue = [];
    this.#queuedLength = this.#queuedParameters = 0;

    const outcomes = await this.#inTime(Promise.allSettled(answers));
    const errors = outcomes.flatMap((each) => (each.status === "rejected" ? [each.reason] : []));
    if (!errors.every(leavesSessionOpen)) {
      this.#break();
      // The error is not kept as `cause`: pg attaches its client, with the password, to some.
      throw new ConnectionLost(messageOf(errors[0]));
    }
    if (errors.length > 0) throw errors[0];

    if (this.#transaction) this.#transaction.hasAnswered = true;
    return outcomes.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
  }

  #inTime<Result>(answer: Promise<Result>): Promise<Result> {
    const ms = this.#timeoutMs * CLIENT_TIMEOUT_FACTOR;
    if (ms === 0) return answer;

    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#break();
        reject(new Error(`it gave no answer for ${ms / 1000} s`));
      }, ms);
      void answer.then(resolve).finally(() => clearTimeout(timer));
    });
  }

  /** Closes the socket itself, because pg would first wait for the answers that are outstanding. */
  #break(): void {
    this.#isBroken = true;
    this.#client.connection.stream.destroy();
  }
}

/** PostgreSQL refuses text with a NUL, so no row can match it. Null also matches no row. */
function withoutNul(parameter: unknown): unknown {
  return typeof parameter === "string" && parameter.includes("\0") ? null : parameter;
}

/**
 * Tells whether the session survives an error. It goes by SQLSTATE, as severities are localized.
 */
function leavesSessionOpen(error: unknown): boolean {
  return error instanceof pg.DatabaseError && !/^(08|25P0[34]|57P|XX)/.test(error.code ?? "XX");
}
