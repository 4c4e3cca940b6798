import type { LRUCache } from "lru-cache";
import { ApiError, notFound, quote } from "../protocol/errors.ts";
import type { MemoryAccount } from "../turn/memory.ts";
import type { TenantStore } from "../turn/store.ts";
import { claimApproval } from "./approvals.ts";
import type { RunStores } from "./background/run-stores.ts";
import * as commitChecks from "./commit-checks.ts";
import * as conversationItems from "./conversation-items.ts";
import * as conversations from "./conversations.ts";
import { findFile, loadFile } from "./files/files.ts";
import type { Histories } from "./histories/histories.ts";
import { ItemReader } from "./items/item-reader.ts";
import { LoadLimit } from "./items/load-limit.ts";
import { findItems } from "./items/read-items.ts";
import { Reservation } from "./reservation.ts";
import { findLatestTurn, findTurnByKey } from "./responses/earlier-turns.ts";
import { listInputItems, readResponse } from "./responses/read-responses.ts";
import * as responses from "./responses/responses.ts";
import type { Lock, Locks } from "./sql/locks.ts";
import { storageFailure, type Transactions } from "./sql/transactions.ts";

/** What the stores of all tenants share. */
export interface StoreParts {
  transactions: Transactions;
  locks: Locks;
  runs: RunStores;
  histories: Histories;
  /** The tenants of recently used conversations. A conversation never changes its tenant. */
  owners: LRUCache<string, string>;
}

type AccountedStore = TenantStore & { memory?: MemoryAccount; loadLimit?: LoadLimit };

/** Returns one request's view of a store, with the same methods. Its reads count against `memory`. */
export function withAccount(store: TenantStore, memory: MemoryAccount | undefined): TenantStore {
  if (!memory) return store;
  const view: AccountedStore = Object.create(store);
  view.memory = memory;
  view.loadLimit = new LoadLimit();
  return view;
}

/** With a `lock`, the store's writes commit only while that is held. */
export function tenantStore(parts: StoreParts, tenant: string, lock?: Lock): TenantStore {
  const { transactions, locks, histories, owners } = parts;
  const scoped = transactions.forTenant(tenant, lock);
  const { query, read, write, erase } = scoped;
  const runs = parts.runs.forTenant(tenant, scoped);

  /** Makes a method of a read that loads items, with the account of the view that it is called on. */
  function load<Parameters extends unknown[], Result>(
    work: (reader: ItemReader, ...parameters: Parameters) => Promise<Result>,
  ) {
    return function (this: AccountedStore, ...parameters: Parameters) {
      const { memory, loadLimit = new LoadLimit() } = this;
      return Reservation.run(memory, (reservation) =>
        work(new ItemReader(transactions, tenant, reservation, loadLimit), ...parameters),
      );
    };
  }

  const acquire: Locks["acquire"] = (name, signal) =>
    locks.acquire(name, signal).catch((error) => {
      throw storageFailure(error);
    });
  const commitTurn = write(responses.commitTurn, commitChecks.hasTurn);
  const deleteResponse = erase(responses.deleteResponse, commitChecks.lacksResponse);
  const getConversation = query(conversations.getConversation);
  const create = write(conversations.createConversation, commitChecks.hasConversation);
  const append = write(conversations.appendToConversation, commitChecks.hasEntries);
  const deleteConversation = erase(
    conversations.deleteConversation,
    commitChecks.lacksConversation,
  );
  const deleteItem = erase(conversations.deleteConversationItem, commitChecks.lacksItem);

  return {
    ...runs,
    async finishRun(turn, ...rest) {
      const isStored = await runs.finishRun(turn, ...rest);
      if (isStored) await histories.turnCommitted(tenant, turn);
      return isStored;
    },

    checkAvailable: () => transactions.availability.check(),
    async commitTurn(turn) {
      await histories.turnCommitted(tenant, turn, await commitTurn(turn));
    },
    getResponse: load(readResponse),
    async deleteResponse(id) {
      await deleteResponse(id);
      histories.cache.responseDeleted(id);
    },
    listInputItems: load(listInputItems),
    loadChain: load((reader, id, maxBytes) => histories.load(reader, "chain", id, maxBytes)),
    findItems: load(findItems),

    findTurnByKey: query(findTurnByKey),
    findLatestTurn: query(findLatestTurn),
    lockKey: (key) => acquire(`key:${key}:${tenant}`),
    claimApproval: write(claimApproval),

    findFile: (id) => findFile({ transactions, tenant, memory: undefined }, id),
    loadFile(this: AccountedStore, id, maxBytes) {
      return loadFile({ transactions, tenant, memory: this.memory }, id, maxBytes);
    },

    async createConversation(conversation, entries) {
      await create(conversation, entries);
      owners.set(conversation.id, tenant);
    },
    getConversation,
    updateConversation: write(conversations.updateConversation),
    async deleteConversation(id) {
      histories.cache.itemsDeleted(await deleteConversation(id));
      owners.delete(id);
    },
    loadConversation: load(async (reader, id, maxBytes) => {
      const entries = await histories.load(reader, "conversation", id, maxBytes);
      if (!entries) throw notFound("Conversation", id);
      return entries;
    }),
    measureConversation: query(conversationItems.measureConversation),
    async appendToConversation(id, entries) {
      await histories.itemsAppended(tenant, id, entries, await append(id, entries));
    },
    listConversationItems: load(conversationItems.listConversationItems),
    getConversationItem: load(conversationItems.getConversationItem),
    findConversationItemIds: read(conversationItems.findConversationItemIds),
    findConversationCalls: load(conversationItems.findConversationCalls),
    async deleteConversationItem(id, itemId) {
      histories.cache.itemsDeleted(await deleteItem(id, itemId));
    },

    async lockConversation(this: AccountedStore, id, signal) {
      // Check ownership first, so that another tenant can neither take the lock nor see it held.
      if (owners.get(id) !== tenant) {
        await getConversation(id);
        owners.set(id, tenant);
      }

      const held = await acquire(id, signal);
      if (held) {
        const store = withAccount(tenantStore(parts, tenant, held), this.memory);
        return { store, release: held.release };
      }
      // A deleted conversation, or a database that is down, is the truer reason.
      await getConversation(id);
      throw new ApiError(
        "conversationLocked",
        `Conversation ${quote(id)} is in use by another request. Try again when that has ended.`,
        { param: "conversation" },
      );
    },
  };
}
