import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import type { Logger } from "pino";
import { messageOf } from "../protocol/errors.ts";
import { RUNNING_STATUSES, unixTime } from "../protocol/response.ts";
import type { Expired, Store } from "../turn/store.ts";
import { deleteConversation } from "./conversations.ts";
import type { HistoryCache } from "./histories/history-cache.ts";
import { deleteResponse } from "./responses/responses.ts";
import type { Lock } from "./sql/locks.ts";
import type { Db, Scope } from "./sql/tables.ts";
import type { StoreParts } from "./tenant-store.ts";

type RetentionLog = Pick<Logger, "info" | "warn">;

const LONGEST_SWEEP_INTERVAL_SECONDS = 60;

/** The pause between two batches, which leaves the database to requests. */
const BATCH_PAUSE_MS = 50;

/** Periodically deletes data older than `seconds`. Returns the function that stops doing so. */
export function startRetention(
  store: Store,
  seconds: number,
  log: RetentionLog,
): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const intervalMs = Math.min(seconds, LONGEST_SWEEP_INTERVAL_SECONDS) * 1000;

  async function run() {
    do await sweep(store, Math.floor(unixTime() - seconds), log, signal);
    while (await sleepUnlessAborted(intervalMs, signal));
  }
  const running = run();

  return () => {
    stopping.abort();
    return running;
  };
}

async function sweep(
  store: Store,
  before: number,
  log: RetentionLog,
  signal: AbortSignal,
): Promise<void> {
  const total = { responses: 0, conversations: 0, files: 0, vector_stores: 0 };
  try {
    do {
      const { responses, conversations } = await store.expire(before);
      const { files, vector_stores } = await store.files.expire(before);
      // Either nothing is left, or another replica is deleting the same rows and will finish.
      if (responses + conversations + files + vector_stores === 0) break;
      total.responses += responses;
      total.conversations += conversations;
      total.files += files;
      total.vector_stores += vector_stores;
    } while (await sleepUnlessAborted(BATCH_PAUSE_MS, signal));
  } catch (error) {
    log.warn({ error: messageOf(error) }, "Old data could not be deleted, and is left for later");
  }
  if (Object.values(total).some((count) => count > 0)) log.info(total, "Old data deleted");
}

/** Sleeps for `ms`. Resolves to false if `signal` aborts first. */
function sleepUnlessAborted(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}

/** A batch is small because SQLite's other writers, and the tenant's deletions, wait for it. */
const BATCH_SIZE = 50;

/** Takes what has been deleted out of the cache, once the deletion is committed. */
type Eviction = (cache: HistoryCache) => void;

const EXPIRY = {
  responses: {
    age: "created_at",
    async remove(scope: Scope, id: string): Promise<Eviction> {
      await deleteResponse(scope, id);
      return (cache) => cache.responseDeleted(id);
    },
  },
  conversations: {
    age: "updated_at",
    async remove(scope: Scope, id: string): Promise<Eviction> {
      const seq = await deleteConversation(scope, id);
      return (cache) => cache.itemsDeleted(seq);
    },
  },
} as const;

type ExpiringTable = keyof typeof EXPIRY;

interface ExpiryCandidate {
  tenant: string;
  id: string;
}

/** Deletes one batch of the oldest responses and conversations, as a client's DELETE would. */
export async function expireBatch(parts: StoreParts, before: number): Promise<Expired> {
  const { transactions, locks } = parts;
  const oldest = (table: ExpiringTable) =>
    transactions.read((db) =>
      selectOld(db, table, before).orderBy(EXPIRY[table].age).limit(BATCH_SIZE).execute(),
    );
  const responses = await remove(parts, "responses", await oldest("responses"), before);

  // A locked conversation has a running turn, so it is active although nothing is written yet.
  const idle: (ExpiryCandidate & { lock: Lock })[] = [];
  try {
    for (const candidate of await oldest("conversations")) {
      const lock = await locks.acquire(candidate.id);
      if (lock) idle.push({ ...candidate, lock });
    }
    return { responses, conversations: await remove(parts, "conversations", idle, before) };
  } finally {
    for (const { lock } of idle) await lock.release();
  }
}

function selectOld(db: Db, table: ExpiringTable, before: number) {
  const old = db
    .selectFrom(table)
    .select(["tenant", "id"])
    // The planner uses the partial index only if this is a literal, as it is in the index.
    .where("deleted", "=", sql.lit(0))
    .where(EXPIRY[table].age, "<", before);
  return table === "responses" ? old.where("status", "not in", RUNNING_STATUSES) : old;
}

async function remove(
  { transactions, histories }: StoreParts,
  table: ExpiringTable,
  candidates: ExpiryCandidate[],
  before: number,
): Promise<number> {
  let count = 0;
  for (const tenant of new Set(candidates.map((each) => each.tenant))) {
    const own = candidates.filter((each) => each.tenant === tenant);
    const evictions = await transactions.erase({
      tenant,
      async apply(scope) {
        const removed: Eviction[] = [];
        for (const { id } of own) {
          // Since the row was selected, a client may have used it or another replica deleted it.
          const isOld = await selectOld(scope.db, table, before).where("id", "=", id).execute();
          if (isOld.length === 0) continue;
          removed.push(await EXPIRY[table].remove(scope, id));
        }
        return removed;
      },
    });
    for (const evict of evictions) evict(histories.cache);
    count += evictions.length;
  }
  return count;
}
