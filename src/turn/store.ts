import type { TurnReport } from "../protocol/console.ts";
import type { Conversation } from "../protocol/conversation.ts";
import type { FileObject } from "../protocol/files.ts";
import type { Item } from "../protocol/items.ts";
import type { Metadata } from "../protocol/metadata.ts";
import type { Page, PageQuery } from "../protocol/paging.ts";
import type { ResponseObject } from "../protocol/response.ts";
import type { Fingerprint } from "../protocol/turn-options.ts";
import type { FileStore } from "./file-store.ts";
import type { Entry } from "./history/entry.ts";
import type { Inspector } from "./inspector.ts";
import type { CacheRoom, MemoryAccount } from "./memory.ts";
import type { RunStore, SharedRunStore } from "./run-store.ts";

export interface Store extends SharedRunStore {
  /**
   * `forTenant` and `inspect` are the only ways to the data, so every query has a tenant. `memory`
   * is the account of the request that the store is for. Reads reserve their data in it.
   */
  forTenant(tenant: string, memory?: MemoryAccount): TenantStore;
  inspect(tenant: string, memory?: MemoryAccount): Inspector;
  readonly files: FileStore;
  /**
   * The key is stored in the database, so sealed items open after a restart and on every replica.
   */
  readonly sealKey: Buffer;
  /** Rejects with a `storageFailed` error unless the database answers and takes writes. */
  ping(): Promise<void>;
  /** Keeps parsed histories from now on, within this room. */
  cacheHistories(room: CacheRoom): void;
  /** How much of that room the cache takes now. */
  cachedBytes(): number;
  /** Reports how long each transaction took, whether it succeeded or not. */
  watch(listener: LatencyListener): void;
  /** Deletes one small batch of what is older than a Unix time, for all tenants. */
  expire(before: number): Promise<Expired>;
  /** Deletes a batch of the traces that are too old or exceed `maxBytes`. Returns how many. */
  pruneTraces(before: number, maxBytes: number): Promise<number>;
  close(): Promise<void>;
}

export type LatencyListener = (kind: "read" | "write" | "erase", seconds: number) => void;

export interface Expired {
  responses: number;
  conversations: number;
}

export interface FinishedTurn {
  response: ResponseObject;
  /** The history that the turn built on. It is copied only if its source was deleted meanwhile. */
  stored: Entry[];
  /** What the request added. */
  input: Entry[];
  output: Entry[];
  report?: TurnReport;
  fingerprint?: Fingerprint;
}

/** A stored response, with the digest of its request's body. */
export interface EarlierTurn {
  responseId: string;
  body: string;
}

/** Upper bounds on what a conversation holds, before its latest compaction and after. */
export interface ConversationTotals {
  items: number;
  bytes: number;
  mayBeCompacted: boolean;
}

export interface LoadedFile {
  file: FileObject;
  bytes: Buffer;
}

export interface Lease {
  /**
   * A store whose writes commit only while the lease is held, and otherwise fail as
   * `storageFailed`.
   */
  store: TenantStore;
  /** Never rejects, and is safe to call more than once. */
  release(): Promise<void>;
}

/**
 * An id that is unknown, deleted or another tenant's is refused with the same `notFound` error.
 * A fault of the database is a `storageFailed` error, and leaves nothing half written.
 * More than `maxBytes` of items is a `limitExceeded` error, before any of them is loaded. With an
 * account, the limit covers the request's earlier loads too, and a lack of room is `overloaded`.
 *
 * Requests share the entries that are loaded and those that are committed, so nobody may change one.
 */
export interface TenantStore extends RunStore {
  /**
   * Rejects with a `storageFailed` error while the database is known not to take writes. It asks the
   * database only if a recent transaction has failed or is overdue.
   */
  checkAvailable(): Promise<void>;
  /** Stores a turn. Unless it failed or was cancelled, its items also join its conversation. */
  commitTurn(turn: FinishedTurn): Promise<void>;
  getResponse(id: string): Promise<ResponseObject>;
  /** Hides a response at once, and erases it when no other response builds on it. */
  deleteResponse(id: string): Promise<void>;
  listInputItems(responseId: string, query: PageQuery): Promise<Page>;
  /** The history and the output of a response, oldest first. Undefined for an unknown id. */
  loadChain(responseId: string, maxBytes: number): Promise<Entry[] | undefined>;
  /** The newest visible item under each of these ids. Unknown ids are left out. */
  findItems(ids: string[], maxBytes: number): Promise<Map<string, Entry>>;

  /** The visible response that is stored under this key. */
  findTurnByKey(key: string): Promise<EarlierTurn | undefined>;
  /**
   * The visible response that the conversation's last item belongs to, if it has a fingerprint.
   * Undefined for an unknown conversation too.
   */
  findLatestTurn(conversationId: string): Promise<EarlierTurn | undefined>;
  /**
   * Locks a key on all replicas, until it is released or its holder crashes. Returns undefined if
   * another request holds it.
   */
  lockKey(key: string): Promise<Pick<Lease, "release"> | undefined>;

  /** Returns true for the first caller with this approval's id, and false for every later one. */
  claimApproval(id: string): Promise<boolean>;

  /** An uploaded file. Undefined if the id is unknown, deleted, expired or another tenant's. */
  findFile(id: string): Promise<FileObject | undefined>;
  /**
   * The same with its bytes, which stay reserved in the request's account. A file of more than
   * `maxBytes` is a `limitExceeded` error, before any of it is loaded.
   */
  loadFile(id: string, maxBytes: number): Promise<LoadedFile | undefined>;

  createConversation(conversation: Conversation, entries: Entry[]): Promise<void>;
  getConversation(id: string): Promise<Conversation>;
  updateConversation(id: string, metadata: Metadata): Promise<Conversation>;
  /** Hides a conversation at once, and erases it when no response builds on it. */
  deleteConversation(id: string): Promise<void>;
  /**
   * Admits one writer at a time. A second is refused with a `conversationLocked` error, unless the
   * holder's `signal` has aborted. That holder is about to release the lock, so it is waited for.
   */
  lockConversation(id: string, signal?: AbortSignal): Promise<Lease>;
  loadConversation(id: string, maxBytes: number): Promise<Entry[]>;
  /** Undefined until the first items are added after a migration or an import. */
  measureConversation(id: string): Promise<ConversationTotals | undefined>;
  /** The conversation's items that have one of these `call_id`s, and maybe others, oldest first. */
  findConversationCalls(id: string, callIds: string[], maxBytes: number): Promise<Entry[]>;
  appendToConversation(id: string, entries: Entry[]): Promise<void>;
  listConversationItems(id: string, query: PageQuery): Promise<Page>;
  getConversationItem(id: string, itemId: string): Promise<Item>;
  /**
   * Returns which of these ids the conversation holds, including those before its latest
   * compaction.
   */
  findConversationItemIds(id: string, itemIds: string[]): Promise<string[]>;
  deleteConversationItem(id: string, itemId: string): Promise<void>;
}
