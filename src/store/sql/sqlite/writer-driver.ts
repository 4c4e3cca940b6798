import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type { CompiledQuery, DatabaseConnection, Driver, QueryResult } from "kysely";
import { LongJson } from "../../../base/long-json.ts";
import { threadFile } from "../../../base/package-root.ts";
import { streamQuery } from "../database.ts";
import { createMutex } from "./mutex.ts";
import type { WriterCommand, WriterReply } from "./writer-thread.ts";

const THREAD = threadFile("writer-thread");

/** Copying more text than this to the thread in one message would stall running streams. */
const BATCH_LENGTH = 512 * 1024;

/** A small young generation is enough, because the thread keeps nothing between batches. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 2 };

/**
 * A Kysely driver that runs writes on a worker thread, so that no fsync or checkpoint stalls a
 * stream. Transactions run one after another, and those that end during an fsync share the next one
 * (group commit). None is reported as committed before its fsync.
 */
export class WriterDriver implements Driver {
  readonly #path: string;
  readonly #acquire = createMutex();
  /**
   * The resolvers of the batches in flight. The thread takes one kind of message and replies in
   * order, so it needs none of the call ids or methods of an RPC library.
   */
  readonly #pending: ((reply: WriterReply<never>) => void)[] = [];
  #thread: Worker | undefined;
  #commands: WriterCommand[] = [];
  #length = 0;
  /** The connection whose transaction is in progress, and the release of its mutex. */
  #current: { connection: DatabaseConnection; release(): void } | undefined;
  /** The resolvers of the transactions that have ended and wait for the next commit. */
  #group: ((failure: string | undefined) => void)[] = [];
  #isCommitting = false;
  #isClosed = false;

  constructor(path: string) {
    this.#path = path;
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<DatabaseConnection> {
    return { executeQuery: this.#execute, streamQuery };
  }

  async beginTransaction(connection: DatabaseConnection): Promise<void> {
    this.#current = { connection, release: await this.#acquire() };
    this.#commands.push("begin");
  }

  async commitTransaction(): Promise<void> {
    const outcome = new Promise<string | undefined>((settle) => this.#group.push(settle));
    this.#finish("end");
    if (!this.#isCommitting) void this.#commitGroups();

    const failure = await outcome;
    if (failure !== undefined) throw new Error(failure);
  }

  /** Kysely also calls this after a commit has failed, when there is nothing left to undo. */
  async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    if (connection !== this.#current?.connection) return;
    this.#commands.push("undo");
    // Send the rollback at once, to release the file's lock.
    const undone = this.#send();
    this.#finish();
    await undone;
  }

  async releaseConnection(): Promise<void> {}

  async truncateWal(): Promise<void> {
    await this.#commit("truncateWal");
  }

  async destroy(): Promise<void> {
    if (this.#thread || this.#group.length > 0) await this.#commit("close");
    this.#isClosed = true;
  }

  /**
   * A statement that returns no rows is buffered, and sent with the next one. If it fails, so does
   * the rest of its transaction.
   */
  readonly #execute = async <Row>(compiled: CompiledQuery): Promise<QueryResult<Row>> => {
    const { sql, query } = compiled;
    let { parameters } = compiled;
    if (parameters.some((each) => each instanceof LongJson))
      parameters = await this.#sendLongParameters(parameters);
    this.#commands.push([sql, parameters]);
    for (const value of parameters) if (typeof value === "string") this.#length += value.length;

    const isChange = /^(Insert|Update|Delete)/.test(query.kind);
    const mayBuffer = isChange && !("returning" in query && query.returning);
    if (mayBuffer && this.#length < BATCH_LENGTH) return { rows: [] };

    const { rows = [], failure } = await this.#send();
    if (failure !== undefined) throw new Error(failure);
    return { rows };
  };

  /** Sends each `LongJson` in pieces, and returns the parameters with null in its place. */
  async #sendLongParameters(parameters: readonly unknown[]): Promise<unknown[]> {
    for (const [at, value] of parameters.entries()) {
      if (!(value instanceof LongJson)) continue;
      for (const piece of value.pieces()) {
        this.#commands.push({ at, piece });
        await this.#send();
        // Fast replies are all handled in one iteration of the event loop, so yield explicitly.
        await setImmediate();
      }
    }
    return parameters.map((value) => (value instanceof LongJson ? null : value));
  }

  #finish(...last: WriterCommand[]): void {
    this.#commands.push(...last);
    this.#current?.release();
    this.#current = undefined;
  }

  async #commitGroups(): Promise<void> {
    this.#isCommitting = true;
    while (this.#group.length > 0) {
      await setImmediate();
      await this.#commit();
    }
    this.#isCommitting = false;
  }

  async #commit(afterwards?: "truncateWal" | "close"): Promise<void> {
    const release = await this.#acquire();
    const group = this.#group;
    this.#group = [];
    this.#commands.push("commit");
    const committed = this.#send();
    if (afterwards) this.#commands.push(afterwards);
    const rest = afterwards && this.#send();
    this.#isClosed ||= afterwards === "close";
    release();

    const { failures, failure } = await committed;
    for (const [at, settle] of group.entries()) settle(failure ?? failures?.[at]);
    await rest;
  }

  #send(): Promise<WriterReply<never>> {
    const commands = this.#commands;
    this.#commands = [];
    this.#length = 0;
    if (this.#isClosed) return Promise.resolve({ failure: "it has been closed" });

    this.#thread ??= this.#startThread();
    this.#thread.ref();
    this.#thread.postMessage(commands);
    return new Promise((resolve) => this.#pending.push(resolve));
  }

  /**
   * The thread has no error listener on purpose. If it dies, nobody knows what was written, so the
   * process ends too, and a restart finds out.
   */
  #startThread(): Worker {
    const thread = new Worker(THREAD, { workerData: this.#path, resourceLimits: RESOURCE_LIMITS });
    return thread.on("message", (reply) => {
      this.#pending.shift()?.(reply);
      if (this.#pending.length === 0) thread.unref();
    });
  }
}
