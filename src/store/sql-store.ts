import { LRUCache } from "lru-cache";
import { ApiError, quote } from "../protocol/errors.ts";
import type { Store, TenantStore } from "../turn/store.ts";
import * as applied from "./applied.ts";
import { claimApproval } from "./approvals.ts";
import { loadChain } from "./chains.ts";
import * as conversations from "./conversations.ts";
import type { SqlDatabase } from "./database.ts";
import { deleteResponse } from "./delete-response.ts";
import { expireBatch } from "./expire.ts";
import { sqlInspector } from "./inspect/sql-inspector.ts";
import { findIds, findItems, loadPage } from "./items.ts";
import { readJournal } from "./journal.ts";
import type { Lock, Locks } from "./locks.ts";
import * as responses from "./responses.ts";
import * as runs from "./runs.ts";
import { loadSealKey } from "./seal-key.ts";
import { pruneTraces } from "./traces.ts";
import { storageFailure, Transactions } from "./transactions.ts";

/** Where clients bring their own keys, there is no end of tenants. */
const KEPT_VIEWS = 1000;

/** The store, over any database. Each method is one transaction. */
export async function sqlStore(database: SqlDatabase): Promise<Store> {
  const { db, locks } = database;
  const transactions = new Transactions(database);
  const sealKey = await loadSealKey(db).catch(async (error) => {
    await database.close();
    throw error;
  });

  const views = new LRUCache<string, TenantStore>({
    max: KEPT_VIEWS,
    memoMethod: (tenant) => tenantStore(transactions, locks, tenant),
  });
  return {
    sealKey,
    forTenant: (tenant) => views.memo(tenant),
    inspect: (tenant) => sqlInspector(transactions, tenant),
    async ping() {
      await transactions.read((db) => db.selectFrom("secrets").select("name").execute());
    },
    watch: (listener) => transactions.watch(listener),
    expire: (before) => expireBatch(transactions, locks, before),
    pruneTraces: (before, maxBytes) => pruneTraces(transactions, before, maxBytes),
    listRuns: (ids) => transactions.read((db) => runs.listRuns(db, ids)),
    close: () => database.close(),
  };
}

function tenantStore(
  transactions: Transactions,
  locks: Locks,
  tenant: string,
  lock?: Lock,
): TenantStore {
  const { read, write, erase } = transactions.onBehalfOf(tenant, lock);
  const getConversation = read(conversations.getConversation);
  const readItems = conversations.readConversationItems;

  return {
    commitTurn: write(responses.commitTurn, applied.hasTurn),
    getResponse: read(responses.getResponse),
    deleteResponse: erase(deleteResponse, applied.lacksResponse),
    listInputItems: read(responses.listInputItems),
    loadChain: read(loadChain),
    findItems: read(findItems),

    openRun: write(runs.openRun, applied.hasRun),
    journalEvents: write(runs.journalEvents),
    finishRun: write(runs.finishRun, applied.hasFinishedRun),
    cancelRun: write(runs.cancelRun),
    failRun: write(runs.failRun),
    renewRuns: write(runs.renewRuns),
    readJournal: read(readJournal),

    claimApproval: write(claimApproval),

    createConversation: write(conversations.createConversation, applied.hasConversation),
    getConversation,
    updateConversation: write(conversations.updateConversation),
    deleteConversation: erase(conversations.deleteConversation, applied.lacksConversation),
    loadConversation: read(conversations.loadConversation),
    appendToConversation: write(conversations.appendToConversation, applied.hasEntries),
    listConversationItems: read((scope, id, query) =>
      readItems(scope, id, (items) => loadPage(items, query)),
    ),
    getConversationItem: read(conversations.getConversationItem),
    findConversationItemIds: read((scope, id, itemIds) =>
      readItems(scope, id, (items) => findIds(items, itemIds)),
    ),
    deleteConversationItem: erase(conversations.deleteConversationItem, applied.lacksItem),

    async lockConversation(id, signal) {
      // First, so that another tenant can neither hold the lock nor learn that it is held.
      await getConversation(id);

      const held = await locks.acquire(id, signal).catch((error) => {
        throw storageFailure(error);
      });
      if (held) {
        return { store: tenantStore(transactions, locks, tenant, held), release: held.release };
      }
      throw new ApiError(
        "conversationLocked",
        `Conversation ${quote(id)} is in use by another request. Try again when that has ended.`,
        { param: "conversation" },
      );
    },
  };
}
