import { setImmediate as nextTurn } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type { CompiledQuery, DatabaseConnection, Driver, QueryResult } from "kysely";
import { threadFile } from "../../base/package-root.ts";
import { streamQuery } from "../database.ts";
import { LongJson } from "../long-json.ts";
import { createMutex } from "./mutex.ts";
import type { Answer, Step } from "./writer-thread.ts";

const THREAD = threadFile("writer-thread");

/** Copying more text than this to the thread at once would hold up the streams. */
const BATCH_LENGTH = 512 * 1024;

/** The thread keeps nothing from one batch to the next. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 2 };

/**
 * Kysely's driver for writes. They run on a thread of their own, so that no sync or checkpoint
 * holds up a stream. Transactions run one after another, and those that end while a sync is under
 * way share the next. None is reported as committed before that.
 */
export class Writer implements Driver {
  readonly #path: string;
  readonly #acquire = createMutex();
  readonly #awaited: ((answer: Answer<never>) => void)[] = [];
  #thread: Worker | undefined;
  #steps: Step[] = [];
  #length = 0;
  /** The connection whose transaction is in progress. */
  #current: { connection: DatabaseConnection; release(): void } | undefined;
  #group: ((fault: string | undefined) => void)[] = [];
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
    this.#steps.push("begin");
  }

  async commitTransaction(): Promise<void> {
    const outcome = new Promise<string | undefined>((settle) => this.#group.push(settle));
    this.#finish("end");
    if (!this.#isCommitting) void this.#commitGroups();

    const fault = await outcome;
    if (fault !== undefined) throw new Error(fault);
  }

  /** Kysely also calls this after a commit has failed, when there is nothing left to undo. */
  async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    if (connection !== this.#current?.connection) return;
    this.#steps.push("undo");
    // Sent at once, to let go of the file's lock.
    const undone = this.#send();
    this.#finish();
    await undone;
  }

  async releaseConnection(): Promise<void> {}

  async emptyLog(): Promise<void> {
    await this.#commit("emptyLog");
  }

  async destroy(): Promise<void> {
    if (this.#thread || this.#group.length > 0) await this.#commit("close");
    this.#isClosed = true;
  }

  /** A statement that gives no rows is sent with the next. If it fails, so does all that follows. */
  readonly #execute = async <Row>(compiled: CompiledQuery): Promise<QueryResult<Row>> => {
    const { sql, query } = compiled;
    let { parameters } = compiled;
    if (parameters.some((each) => each instanceof LongJson))
      parameters = await this.#sendAhead(parameters);
    this.#steps.push([sql, parameters]);
    for (const value of parameters) if (typeof value === "string") this.#length += value.length;

    const isChange = /^(Insert|Update|Delete)/.test(query.kind);
    const mayWait = isChange && !("returning" in query && query.returning);
    if (mayWait && this.#length < BATCH_LENGTH) return { rows: [] };

    const { rows = [], fault } = await this.#send();
    if (fault !== undefined) throw new Error(fault);
    return { rows };
  };

  /** Sends each long value in pieces, and gives the parameters with those left out. */
  async #sendAhead(parameters: readonly unknown[]): Promise<unknown[]> {
    for (const [at, value] of parameters.entries()) {
      if (!(value instanceof LongJson)) continue;
      for (const piece of value.pieces()) {
        this.#steps.push({ at, piece });
        await this.#send();
        // Answers that come at once are all read in one turn of the event loop.
        await nextTurn();
      }
    }
    return parameters.map((value) => (value instanceof LongJson ? null : value));
  }

  #finish(...last: Step[]): void {
    this.#steps.push(...last);
    this.#current?.release();
    this.#current = undefined;
  }

  async #commitGroups(): Promise<void> {
    this.#isCommitting = true;
    while (this.#group.length > 0) {
      await nextTurn();
      await this.#commit();
    }
    this.#isCommitting = false;
  }

  async #commit(afterwards?: "emptyLog" | "close"): Promise<void> {
    const release = await this.#acquire();
    const group = this.#group;
    this.#group = [];
    this.#steps.push("commit");
    const committed = this.#send();
    if (afterwards) this.#steps.push(afterwards);
    const rest = afterwards && this.#send();
    this.#isClosed ||= afterwards === "close";
    release();

    const { faults, fault } = await committed;
    for (const [at, settle] of group.entries()) settle(fault ?? faults?.[at]);
    await rest;
  }

  #send(): Promise<Answer<never>> {
    const steps = this.#steps;
    this.#steps = [];
    this.#length = 0;
    if (this.#isClosed) return Promise.resolve({ fault: "it has been closed" });

    this.#thread ??= this.#startThread();
    this.#thread.ref();
    this.#thread.postMessage(steps);
    return new Promise((answered) => this.#awaited.push(answered));
  }

  /** If it dies, so does the process: nobody knows what was written, and a restart finds out. */
  #startThread(): Worker {
    const thread = new Worker(THREAD, { workerData: this.#path, resourceLimits: RESOURCE_LIMITS });
    return thread.on("message", (answer) => {
      this.#awaited.shift()?.(answer);
      if (this.#awaited.length === 0) thread.unref();
    });
  }
}
