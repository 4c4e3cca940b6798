import { sql } from "kysely";
import { RUNNING_STATUSES } from "../protocol/response.ts";
import type { Expired } from "../turn/store.ts";
import { deleteConversation } from "./conversations.ts";
import { deleteResponse } from "./delete-response.ts";
import type { Lock, Locks } from "./locks.ts";
import type { Db } from "./tables.ts";
import type { Transactions } from "./transactions.ts";

/** Small, because SQLite's writers and the tenant's own deletions wait for a batch. */
const BATCH_SIZE = 50;

const AGING = {
  responses: { age: "created_at", remove: deleteResponse },
  conversations: { age: "updated_at", remove: deleteConversation },
} as const;

type Table = keyof typeof AGING;

interface Candidate {
  tenant: string;
  id: string;
}

/** Deletes the oldest responses and conversations, just as their tenants could. */
export async function expireBatch(
  transactions: Transactions,
  locks: Locks,
  before: number,
): Promise<Expired> {
  const oldest = (table: Table) =>
    transactions.read((db) =>
      selectOld(db, table, before).orderBy(AGING[table].age).limit(BATCH_SIZE).execute(),
    );
  const responses = await remove(transactions, "responses", await oldest("responses"), before);

  // A conversation in which a turn is running is active, though nothing is written yet.
  const idle: (Candidate & { lock: Lock })[] = [];
  try {
    for (const candidate of await oldest("conversations")) {
      const lock = await locks.acquire(candidate.id);
      if (lock) idle.push({ ...candidate, lock });
    }
    return { responses, conversations: await remove(transactions, "conversations", idle, before) };
  } finally {
    for (const { lock } of idle) await lock.release();
  }
}

function selectOld(db: Db, table: Table, before: number) {
  const old = db
    .selectFrom(table)
    .select(["tenant", "id"])
    // A literal, as in the partial index, or a planner could not tell that the index applies.
    .where("deleted", "=", sql.lit(0))
    .where(AGING[table].age, "<", before);
  return table === "responses" ? old.where("status", "not in", RUNNING_STATUSES) : old;
}

async function remove(
  transactions: Transactions,
  table: Table,
  candidates: Candidate[],
  before: number,
): Promise<number> {
  let count = 0;
  for (const tenant of new Set(candidates.map((each) => each.tenant))) {
    const own = candidates.filter((each) => each.tenant === tenant);
    count += await transactions.erase({
      tenant,
      async apply(scope) {
        let removed = 0;
        for (const { id } of own) {
          // Since it was chosen, a client may have used it, or another replica deleted it.
          const isOld = await selectOld(scope.db, table, before).where("id", "=", id).execute();
          if (isOld.length === 0) continue;
          await AGING[table].remove(scope, id);
          removed++;
        }
        return removed;
      },
    });
  }
  return count;
}
