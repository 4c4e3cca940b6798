import { setTimeout as pause } from "node:timers/promises";
import { sql } from "kysely";
import { mintId } from "../../protocol/ids.ts";
import { CommitInDoubt } from "../database.ts";
import { type Lock, type Locks, localLocks } from "../locks.ts";
import type { Db } from "../tables.ts";

/** Two renewals in a row can fail before a lease runs out. */
const RENEWALS_PER_TERM = 4;

/** A client that hangs up and asks another replica may get there before the release does. */
const POLLS = 6;
const POLL_MS = 50;

/** A turn that is stored is not kept from its client for longer by a release that hangs. */
const RELEASE_WAIT_MS = 1000;

// Every time is the database's, so the replicas' clocks need not agree.
const NOW = sql<Date>`clock_timestamp()`;

/**
 * Conversation locks for replicas that share a database. A lease that has run out is free to take,
 * but is its holder's until someone does, so an outage alone costs no running turn.
 */
export class Leases implements Locks {
  readonly #db: Db;
  readonly #termMs: number;
  readonly #local = localLocks();
  readonly #timer: NodeJS.Timeout;
  readonly #held = new Set<string>();
  /** Tokens that we have given up, but that the table may still hold. */
  readonly #abandoned = new Set<string>();
  #isTending = false;

  constructor(db: Db, termMs: number) {
    this.#db = db;
    this.#termMs = termMs;
    this.#timer = setInterval(() => this.#tend(), termMs / RENEWALS_PER_TERM).unref();
  }

  async acquire(conversation: string, signal?: AbortSignal): Promise<Lock | undefined> {
    const local = await this.#local.acquire(conversation, signal);
    if (!local) return undefined;

    const token = mintId("lease");
    try {
      for (let poll = 0; poll <= POLLS; poll++) {
        if (poll > 0) await pause(POLL_MS);
        if (await this.#take(conversation, token)) return this.#hold(token, local);
      }
    } catch (error) {
      // The row may have been written, though the answer never came.
      this.#abandoned.add(token);
      await local.release();
      // Whether the lease was saved is nothing that the client should worry about.
      throw error instanceof CommitInDoubt ? new Error(error.message) : error;
    }
    await local.release();
    return undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    for (const token of this.#held) this.#abandoned.add(token);
    this.#held.clear();
    await this.#delete([...this.#abandoned]);
  }

  /** In a transaction, which sets our own time-outs and isolation level over the database's. */
  #write<Result>(work: (db: Db) => Promise<Result>): Promise<Result> {
    return this.#db.transaction().execute(work);
  }

  #expiry() {
    return sql<Date>`${NOW} + ${this.#termMs} * interval '1 millisecond'`;
  }

  async #take(conversation: string, token: string): Promise<boolean> {
    const claim = { token, expires_at: this.#expiry() };
    const taken = await this.#write((db) =>
      db
        .insertInto("leases")
        .values({ conversation, ...claim })
        .onConflict((conflict) =>
          conflict
            .column("conversation")
            .doUpdateSet(claim)
            .where((row) =>
              row("leases.expires_at", "<", NOW).or("leases.token", "=", anyOf(this.#abandoned)),
            ),
        )
        .returning("token")
        .executeTakeFirst(),
    );
    return taken !== undefined;
  }

  #hold(token: string, local: Lock): Lock {
    this.#held.add(token);
    let releasing: Promise<void> | undefined;

    return {
      isHeld: async (transaction) => {
        // This lock holds off whoever would take the lease, and lets renewals through.
        const mine = transaction.selectFrom("leases").select("token").where("token", "=", token);
        return !releasing && (await mine.forKeyShare().executeTakeFirst()) !== undefined;
      },
      release: () => {
        releasing ??= this.#giveUp(token).then(local.release);
        return releasing;
      },
    };
  }

  #giveUp(token: string): Promise<void> {
    this.#held.delete(token);
    this.#abandoned.add(token);
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, RELEASE_WAIT_MS);
      this.#delete([token]).then(() => {
        clearTimeout(timer);
        resolve();
      });
    });
  }

  async #delete(tokens: string[]): Promise<void> {
    if (tokens.length === 0) return;
    try {
      await this.#write((db) =>
        db.deleteFrom("leases").where("token", "=", anyOf(tokens)).execute(),
      );
      for (const token of tokens) this.#abandoned.delete(token);
    } catch {
      // The next round tries again, and meanwhile these leases run out.
    }
  }

  async #renew(): Promise<void> {
    if (this.#held.size === 0) return;
    try {
      await this.#write((db) =>
        db
          .updateTable("leases")
          .set("expires_at", this.#expiry())
          .where("token", "=", anyOf(this.#held))
          .execute(),
      );
    } catch {
      // The next round tries again. A lease that is lost meanwhile is found out at its commit.
    }
  }

  async #tend(): Promise<void> {
    if (this.#isTending) return;
    this.#isTending = true;
    await this.#renew();
    await this.#delete([...this.#abandoned]);
    this.#isTending = false;
  }
}

/** Removes the rows of holders that crashed long ago, which only a new turn would replace. */
export async function forgetCrashedHolders(db: Db): Promise<void> {
  const longAgo = sql<Date>`${NOW} - interval '1 day'`;
  await db
    .transaction()
    .execute((db) => db.deleteFrom("leases").where("expires_at", "<", longAgo).execute());
}

function anyOf(tokens: Iterable<string>) {
  return sql<string>`any(${[...tokens]})`;
}
