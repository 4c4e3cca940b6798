import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, messageOf } from "../../protocol/errors.ts";
import type { LatencyListener } from "../../turn/store.ts";
import { Availability } from "./availability.ts";
import { CommitInDoubt, type SqlDatabase } from "./database.ts";
import type { Lock } from "./locks.ts";
import type { Db, Scope } from "./tables.ts";
import { TenantLimiter } from "./tenant-limiter.ts";

const MAX_ATTEMPTS = 6;
const RETRY_PAUSE_MS = 10;

/** How long to keep asking the database whether an unanswered commit took effect. */
const IN_DOUBT_TIMEOUT_MS = 3000;
const IN_DOUBT_PAUSE_MS = 100;

const LOST_LEASE =
  "Another request took the conversation while this one was running, and nothing was saved.";

interface WriteOperation<Result> {
  tenant: string;
  /** A conversation lock that must still be held when the transaction commits. */
  lock?: Lock;
  apply(scope: Scope): Promise<Result>;
  /**
   * Tells whether an earlier attempt took effect, after its commit went unanswered. Without this
   * check, `apply` runs again.
   */
  isApplied?(scope: Scope): Promise<boolean>;
}

type ScopedWork<Parameters extends unknown[], Result> = (
  scope: Scope,
  ...parameters: Parameters
) => Promise<Result>;

/** Runs the store's transactions with timing and retries, and turns failures into `ApiError`s. */
export class Transactions {
  readonly #database: SqlDatabase;
  readonly #listeners: LatencyListener[] = [];
  readonly #erasures = new TenantLimiter(1);
  readonly availability: Availability;

  constructor(database: SqlDatabase) {
    this.#database = database;
    this.availability = new Availability(() => this.#ping(), database.locksRows ?? false);
  }

  watch(listener: LatencyListener): void {
    this.#listeners.push(listener);
  }

  /** Returns wrappers that turn a function of a `Scope` into a method that is one transaction. */
  forTenant(tenant: string, lock?: Lock) {
    const look =
      (kind: "query" | "read") =>
      <Parameters extends unknown[], Result>(work: ScopedWork<Parameters, Result>) =>
      (...parameters: Parameters) =>
        this[kind]((db) => work(this.scope(db, tenant), ...parameters));

    const change =
      (kind: "write" | "erase") =>
      <Parameters extends unknown[], Result>(
        apply: ScopedWork<Parameters, Result>,
        isApplied?: ScopedWork<NoInfer<Parameters>, boolean>,
      ) =>
      (...parameters: Parameters) =>
        this[kind]({
          tenant,
          lock,
          apply: (scope) => apply(scope, ...parameters),
          isApplied: isApplied && ((scope) => isApplied(scope, ...parameters)),
        });
    return {
      query: look("query"),
      read: look("read"),
      write: change("write"),
      erase: change("erase"),
    };
  }

  scope(db: Db, tenant: string): Scope {
    return { db, tenant, database: this.#database };
  }

  /** Runs a read of one statement, which is a snapshot by itself and takes one round trip. */
  query<Result>(work: (db: Db) => Promise<Result>): Promise<Result> {
    return this.#timed("read", () => this.#retrying(() => work(this.#database.db)));
  }

  read<Result>(work: (db: Db) => Promise<Result>): Promise<Result> {
    const attempt = () => inSnapshot(this.#database.db, work);
    return this.#timed("read", () => this.#retrying(attempt));
  }

  write<Result>(change: WriteOperation<Result>): Promise<Result> {
    return this.#timed("write", () => this.#commit(change));
  }

  /**
   * Runs a deletion. A tenant's deletions queue here, so that they hold no connection while they
   * wait for each other.
   */
  erase<Result>(change: WriteOperation<Result>): Promise<Result> {
    const { tenant } = change;
    const erase = () =>
      this.#timed("erase", async () => {
        const result = await this.#commit(change, this.#database.beforeDelete);
        await this.#database.afterDelete?.();
        return result;
      });
    return this.#erasures.run(tenant, erase);
  }

  /** Where there is a separate writer, this takes the write lock, which another program may hold. */
  async #ping(): Promise<void> {
    const { writer } = this.#database;
    const select = (db: Db) => db.selectFrom("secrets").select("name").execute();
    await this.query((db) => (writer ? writer.transaction().execute(select) : select(db)));
  }

  #commit<Result>(
    { tenant, lock, apply, isApplied }: WriteOperation<Result>,
    prepare?: (scope: Scope) => Promise<void>,
  ): Promise<Result> {
    let sent: { result: Result } | undefined;

    const work = async (db: Db) => {
      const scope = this.scope(db, tenant);
      await prepare?.(scope);
      if (sent && (await isApplied?.(scope))) return sent.result;

      const result = await apply(scope);
      if (lock && !(await lock.isHeld(db))) throw new ApiError("storageFailed", LOST_LEASE);
      sent = { result };
      return result;
    };
    const { db, writer = db } = this.#database;
    const attempt = () =>
      writer
        .transaction()
        .execute(work)
        .catch((error) => {
          throw this.#database.isLockLost?.(error)
            ? new ApiError("storageFailed", LOST_LEASE)
            : error;
        });

    return this.#retrying(attempt).catch((error) => {
      if (error instanceof CommitInDoubt) return resolveInDoubt(attempt, error);
      throw error;
    });
  }

  async #retrying<Result>(attempt: () => Promise<Result>): Promise<Result> {
    for (let count = 1; ; count++) {
      try {
        return await attempt();
      } catch (error) {
        if (count === MAX_ATTEMPTS || !this.#database.isTransient?.(error)) throw error;
        await sleep(Math.random() * RETRY_PAUSE_MS * count);
      }
    }
  }

  async #timed<Result>(kind: Parameters<LatencyListener>[0], run: () => Promise<Result>) {
    const start = performance.now();
    const operation = this.availability.began(start);
    try {
      const result = await run();
      if (kind !== "read") this.availability.answered();
      return result;
    } catch (error) {
      if (!(error instanceof ApiError)) this.availability.failed();
      throw storageFailure(error);
    } finally {
      this.availability.ended(operation);
      const seconds = (performance.now() - start) / 1000;
      for (const listener of this.#listeners) listener(kind, seconds);
    }
  }
}

/** Runs `work` in a read-only snapshot, which concurrent writes do not change. */
export function inSnapshot<Result>(db: Db, work: (db: Db) => Promise<Result>): Promise<Result> {
  const reader = db.transaction().setAccessMode("read only");
  return reader.setIsolationLevel("repeatable read").execute(work);
}

/** Retries after an unanswered commit. Rethrows `doubt` if the database stays unreachable. */
async function resolveInDoubt<Result>(attempt: () => Promise<Result>, doubt: CommitInDoubt) {
  const deadline = performance.now() + IN_DOUBT_TIMEOUT_MS;
  while (performance.now() < deadline) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof ApiError) throw error;
      await sleep(IN_DOUBT_PAUSE_MS);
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
