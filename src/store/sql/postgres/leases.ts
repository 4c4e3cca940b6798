import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import pg from "pg";
import { mintId } from "../../../protocol/ids.ts";
import { type Lock, type Locks, localLocks } from "../locks.ts";
import type { Db } from "../tables.ts";

/** Renewing this often lets two renewals in a row fail before a lease expires. */
const RENEWALS_PER_TTL = 4;

/** A held lease is polled, because a client's retry on another replica may beat its release. */
const POLLS = 6;
const POLL_MS = 50;

/** The longest that a hanging release may delay the response of a turn that is already stored. */
const RELEASE_WAIT_MS = 1000;

// All times come from the database's clock, so the replicas' clocks need not agree.
const NOW = sql<Date>`clock_timestamp()`;

/**
 * Conversation locks for replicas that share a database. An expired lease may be taken, but stays
 * valid for its holder until then, so a database outage alone does not fail a running turn.
 */
export class Leases implements Locks {
  readonly #db: Db;
  readonly #ttlMs: number;
  readonly #local = localLocks();
  readonly #timer: NodeJS.Timeout;
  readonly #held = new Set<string>();
  /** Tokens that this replica has given up, but whose rows may still be in the table. */
  readonly #abandoned = new Set<string>();
  #isMaintaining = false;

  constructor(db: Db, ttlMs: number) {
    this.#db = db;
    this.#ttlMs = ttlMs;
    this.#timer = setInterval(() => this.#maintain(), ttlMs / RENEWALS_PER_TTL).unref();
  }

  async acquire(conversation: string, signal?: AbortSignal): Promise<Lock | undefined> {
    return this.#lease(conversation, await this.#local.acquire(conversation, signal), POLLS);
  }

  async tryAcquire(name: string): Promise<Lock | undefined> {
    return this.#lease(name, await this.#local.tryAcquire(name), 0);
  }

  async #lease(conversation: string, local: Lock | undefined, polls: number) {
    if (!local) return undefined;

    const token = mintId("lease");
    try {
      for (let poll = 0; poll <= polls; poll++) {
        if (poll > 0) await sleep(POLL_MS);
        if (await this.#take(conversation, token)) return this.#hold(token, local);
      }
    } catch (error) {
      // The row may have been written, though the answer never came.
      this.#abandoned.add(token);
      await local.release();
      throw error;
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

  #expiry() {
    return sql<Date>`${NOW} + ${this.#ttlMs} * interval '1 millisecond'`;
  }

  async #take(conversation: string, token: string): Promise<boolean> {
    const claim = { token, expires_at: this.#expiry() };
    const taken = await this.#db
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
      .executeTakeFirst();
    return taken !== undefined;
  }

  #hold(token: string, local: Lock): Lock {
    this.#held.add(token);
    let releasing: Promise<void> | undefined;

    return {
      isHeld: async (transaction) => {
        if (releasing) return false;
        await failUnlessHeld(transaction, token);
        return true;
      },
      release: () => {
        releasing ??= this.#release(token).then(local.release);
        return releasing;
      },
    };
  }

  #release(token: string): Promise<void> {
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
      await this.#db.deleteFrom("leases").where("token", "=", anyOf(tokens)).execute();
      for (const token of tokens) this.#abandoned.delete(token);
    } catch {
      // The timer tries again, and meanwhile these leases expire.
    }
  }

  async #renew(): Promise<void> {
    if (this.#held.size === 0) return;
    try {
      await this.#db
        .updateTable("leases")
        .set("expires_at", this.#expiry())
        .where("token", "=", anyOf(this.#held))
        .execute();
    } catch {
      // The timer tries again. If a lease is lost meanwhile, its turn finds out at commit.
    }
  }

  async #maintain(): Promise<void> {
    if (this.#isMaintaining) return;
    this.#isMaintaining = true;
    await this.#renew();
    await this.#delete([...this.#abandoned]);
    this.#isMaintaining = false;
  }
}

const NOT_NULL_VIOLATION = "23502";

/**
 * Makes the transaction fail if the lease is gone, by inserting a row of nulls in that case. Since
 * the statement has no answer to wait for, it shares a round trip with the commit.
 */
async function failUnlessHeld(transaction: Db, token: string): Promise<void> {
  // FOR KEY SHARE blocks a takeover of the lease, but lets renewals through.
  const mine = transaction.selectFrom("leases").select("token").where("token", "=", token);
  await transaction
    .insertInto("leases")
    .columns(["token"])
    .expression(sql`select null where not exists ${mine.forKeyShare()}`)
    .execute();
}

export function isLeaseLost(error: unknown): boolean {
  return (
    error instanceof pg.DatabaseError &&
    error.code === NOT_NULL_VIOLATION &&
    error.table === "leases"
  );
}

/**
 * Deletes the leases of replicas that crashed long ago, which otherwise only a new turn replaces.
 */
export async function deleteStaleLeases(db: Db): Promise<void> {
  const longAgo = sql<Date>`${NOW} - interval '1 day'`;
  await db.deleteFrom("leases").where("expires_at", "<", longAgo).execute();
}

function anyOf(tokens: Iterable<string>) {
  return sql<string>`any(${[...tokens]})`;
}
