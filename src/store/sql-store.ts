import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { ApiError, quote } from "../protocol/errors.ts";
import { SEAL_KEY_BYTES } from "../turn/history/seal.ts";
import type { Store, TenantStore } from "../turn/store.ts";
import { claimApproval } from "./approvals.ts";
import { type RunStores, runStores } from "./background/run-stores.ts";
import * as commitChecks from "./commit-checks.ts";
import * as conversations from "./conversations.ts";
import { sqlInspector } from "./inspect/sql-inspector.ts";
import { findIds, findItems, loadPage } from "./items/items.ts";
import { loadChain } from "./responses/chains.ts";
import { findLatestTurn, findTurnByKey } from "./responses/earlier-turns.ts";
import * as responses from "./responses/responses.ts";
import { expireBatch } from "./retention.ts";
import type { SqlDatabase } from "./sql/database.ts";
import type { Lock, Locks } from "./sql/locks.ts";
import type { Db } from "./sql/tables.ts";
import { storageFailure, Transactions } from "./sql/transactions.ts";
import { pruneTraces } from "./traces.ts";

/** The cache is bounded because, when clients bring their own keys, every key is a tenant. */
const MAX_CACHED_TENANTS = 1000;

/** Implements `Store` over SQLite or PostgreSQL. Each method is one transaction. */
export async function sqlStore(database: SqlDatabase): Promise<Store> {
  const { db, locks } = database;
  const transactions = new Transactions(database);
  const runs = runStores(transactions, database);
  const sealKey = await loadSealKey(db).catch(async (error) => {
    await database.close();
    throw error;
  });

  const tenantStores = new LRUCache<string, TenantStore>({
    max: MAX_CACHED_TENANTS,
    memoMethod: (tenant) => tenantStore(transactions, locks, runs, tenant),
  });
  return {
    sealKey,
    forTenant: (tenant) => tenantStores.memo(tenant),
    inspect: (tenant) => sqlInspector(transactions, tenant),
    async ping() {
      await transactions.read((db) => db.selectFrom("secrets").select("name").execute());
    },
    watch: (listener) => transactions.watch(listener),
    expire: (before) => expireBatch(transactions, locks, before),
    pruneTraces: (before, maxBytes) => pruneTraces(transactions, before, maxBytes),
    ...runs.shared,
    close: () => database.close(),
  };
}

function tenantStore(
  transactions: Transactions,
  locks: Locks,
  runs: RunStores,
  tenant: string,
  lock?: Lock,
): TenantStore {
  const scoped = transactions.forTenant(tenant, lock);
  const { read, write, erase } = scoped;
  const getConversation = read(conversations.getConversation);
  const acquire: Locks["acquire"] = (name, signal) =>
    locks.acquire(name, signal).catch((error) => {
      throw storageFailure(error);
    });
  const readItems = conversations.readConversationItems;

  return {
    commitTurn: write(responses.commitTurn, commitChecks.hasTurn),
    getResponse: read(responses.getResponse),
    deleteResponse: erase(responses.deleteResponse, commitChecks.lacksResponse),
    listInputItems: read(responses.listInputItems),
    loadChain: read(loadChain),
    findItems: read(findItems),

    findTurnByKey: read(findTurnByKey),
    findLatestTurn: read(findLatestTurn),
    lockKey: (key) => acquire(`key:${key}:${tenant}`),

    ...runs.forTenant(tenant, scoped),

    claimApproval: write(claimApproval),

    createConversation: write(conversations.createConversation, commitChecks.hasConversation),
    getConversation,
    updateConversation: write(conversations.updateConversation),
    deleteConversation: erase(conversations.deleteConversation, commitChecks.lacksConversation),
    loadConversation: read(conversations.loadConversation),
    appendToConversation: write(conversations.appendToConversation, commitChecks.hasEntries),
    listConversationItems: read((scope, id, query) =>
      readItems(scope, id, (items) => loadPage(items, query)),
    ),
    getConversationItem: read(conversations.getConversationItem),
    findConversationItemIds: read((scope, id, itemIds) =>
      readItems(scope, id, (items) => findIds(items, itemIds)),
    ),
    deleteConversationItem: erase(conversations.deleteConversationItem, commitChecks.lacksItem),

    async lockConversation(id, signal) {
      // Check ownership first, so that another tenant can neither take the lock nor see it held.
      await getConversation(id);

      const held = await acquire(id, signal);
      if (held) {
        return {
          store: tenantStore(transactions, locks, runs, tenant, held),
          release: held.release,
        };
      }
      throw new ApiError(
        "conversationLocked",
        `Conversation ${quote(id)} is in use by another request. Try again when that has ended.`,
        { param: "conversation" },
      );
    },
  };
}

const SEAL_KEY_NAME = "seal_key";

/** Loads the key that seals items, and creates it on first use. If processes race, one key wins. */
async function loadSealKey(db: Db): Promise<Buffer> {
  const select = db.selectFrom("secrets").select("value").where("name", "=", SEAL_KEY_NAME);

  if (!(await select.executeTakeFirst())) {
    await db
      .insertInto("secrets")
      .values({ name: SEAL_KEY_NAME, value: randomBytes(SEAL_KEY_BYTES).toString("hex") })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  return Buffer.from((await select.executeTakeFirstOrThrow()).value, "hex");
}
