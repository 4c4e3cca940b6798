import { setTimeout as pause } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { ApiError, messageOf } from "../protocol/errors.ts";
import type { LatencyListener } from "../turn/store.ts";
import { CommitInDoubt, type SqlDatabase } from "./database.ts";
import type { Lock } from "./locks.ts";
import type { Db, Scope } from "./tables.ts";

const MAX_ATTEMPTS = 6;
const RETRY_PAUSE_MS = 10;

/** How long a database has to come back and say what became of a commit. */
const DOUBT_MS = 3000;
const DOUBT_PAUSE_MS = 100;

const LOST_LEASE =
  "Another request took the conversation while this one was running, and nothing was saved.";

interface Change<Result> {
  tenant: string;
  /** The change commits only while this is held. */
  lock?: Lock;
  apply(scope: Scope): Promise<Result>;
  /** Whether an attempt whose commit went unanswered took effect. Without it, one is repeated. */
  isApplied?(scope: Scope): Promise<boolean>;
}

type Work<Parameters extends unknown[], Result> = (
  scope: Scope,
  ...parameters: Parameters
) => Promise<Result>;

/** Runs the store's transactions: times them, repeats them, and words their failures. */
export class Transactions {
  readonly #database: SqlDatabase;
  readonly #listeners: LatencyListener[] = [];
  readonly #eraseQueues = new Map<string, LimitFunction>();

  constructor(database: SqlDatabase) {
    this.#database = database;
  }

  watch(listener: LatencyListener): void {
    this.#listeners.push(listener);
  }

  /** Gives the functions that turn work on a tenant's data into a method that is one transaction. */
  onBehalfOf(tenant: string, lock?: Lock) {
    const read =
      <Parameters extends unknown[], Result>(work: Work<Parameters, Result>) =>
      (...parameters: Parameters) =>
        this.read((db) => work({ db, tenant, database: this.#database }, ...parameters));

    const change =
      (kind: "write" | "erase") =>
      <Parameters extends unknown[], Result>(
        apply: Work<Parameters, Result>,
        isApplied?: Work<NoInfer<Parameters>, boolean>,
      ) =>
      (...parameters: Parameters) =>
        this[kind]({
          tenant,
          lock,
          apply: (scope) => apply(scope, ...parameters),
          isApplied: isApplied && ((scope) => isApplied(scope, ...parameters)),
        });
    return { read, write: change("write"), erase: change("erase") };
  }

  read<Result>(work: (db: Db) => Promise<Result>): Promise<Result> {
    const attempt = () => inSnapshot(this.#database.db, work);
    return this.#timed("read", () => this.#retrying(attempt));
  }

  write<Result>(change: Change<Result>): Promise<Result> {
    return this.#timed("write", () => this.#commit(change));
  }

  /** A tenant's deletions wait for each other here, where they hold no connection meanwhile. */
  erase<Result>(change: Change<Result>): Promise<Result> {
    const { tenant } = change;
    const erase = () =>
      this.#timed("erase", async () => {
        const result = await this.#commit(change, this.#database.beforeDelete);
        await this.#database.afterDelete?.();
        return result;
      });

    const queue = this.#eraseQueues.get(tenant) ?? pLimit(1);
    this.#eraseQueues.set(tenant, queue);
    return queue(() =>
      erase().finally(() => {
        if (queue.pendingCount === 0) this.#eraseQueues.delete(tenant);
      }),
    );
  }

  #commit<Result>(
    { tenant, lock, apply, isApplied }: Change<Result>,
    prepare?: (scope: Scope) => Promise<void>,
  ): Promise<Result> {
    let sent: { result: Result } | undefined;

    const work = async (db: Db) => {
      const scope = { db, tenant, database: this.#database };
      await prepare?.(scope);
      if (sent && (await isApplied?.(scope))) return sent.result;

      const result = await apply(scope);
      if (lock && !(await lock.isHeld(db))) throw new ApiError("storageFailed", LOST_LEASE);
      sent = { result };
      return result;
    };
    const { db, writer = db } = this.#database;
    const attempt = () => writer.transaction().execute(work);

    return this.#retrying(attempt).catch((error) => {
      if (error instanceof CommitInDoubt) return settleDoubt(attempt, error);
      throw error;
    });
  }

  async #retrying<Result>(attempt: () => Promise<Result>): Promise<Result> {
    for (let count = 1; ; count++) {
      try {
        return await attempt();
      } catch (error) {
        if (count === MAX_ATTEMPTS || !this.#database.isTransient?.(error)) throw error;
        await pause(Math.random() * RETRY_PAUSE_MS * count);
      }
    }
  }

  async #timed<Result>(kind: Parameters<LatencyListener>[0], run: () => Promise<Result>) {
    const start = performance.now();
    try {
      return await run();
    } catch (error) {
      throw storageFailure(error);
    } finally {
      const seconds = (performance.now() - start) / 1000;
      for (const listener of this.#listeners) listener(kind, seconds);
    }
  }
}

/** Lets `work` read the database as it is at one moment, whatever is written meanwhile. */
export function inSnapshot<Result>(db: Db, work: (db: Db) => Promise<Result>): Promise<Result> {
  const reader = db.transaction().setAccessMode("read only");
  return reader.setIsolationLevel("repeatable read").execute(work);
}

async function settleDoubt<Result>(attempt: () => Promise<Result>, doubt: CommitInDoubt) {
  const deadline = performance.now() + DOUBT_MS;
  while (performance.now() < deadline) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof ApiError) throw error;
      await pause(DOUBT_PAUSE_MS);
    }
  }
  throw doubt;
}

export function storageFailure(cause: unknown): ApiError {
  if (cause instanceof ApiError) return cause;
  const outcome =
    cause instanceof CommitInDoubt
      ? "it is unknown whether this change was saved"
      : "nothing was saved";
  const message = `Callsign's database failed, and ${outcome}: ${messageOf(cause)}.`;
  return new ApiError("storageFailed", message, { cause });
}
