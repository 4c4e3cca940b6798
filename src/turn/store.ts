import type { TurnReport } from "../protocol/console.ts";
import type { Conversation } from "../protocol/conversation.ts";
import type { ApiError } from "../protocol/errors.ts";
import type { StreamEvent } from "../protocol/events.ts";
import type { Item } from "../protocol/items.ts";
import type { Metadata } from "../protocol/metadata.ts";
import type { Page, PageQuery } from "../protocol/paging.ts";
import type { ResponseObject } from "../protocol/response.ts";
import type { Entry } from "./history/entry.ts";
import type { Inspector } from "./inspector.ts";

export interface Store {
  /** These two are the only ways to the data, so a query without a tenant cannot be written. */
  forTenant(tenant: string): TenantStore;
  inspect(tenant: string): Inspector;
  /** Made with the database, so that what it seals opens after a restart and on every replica. */
  readonly sealKey: Buffer;
  /** Rejects with a `storageFailed` error unless the database answers. */
  ping(): Promise<void>;
  /** Reports how long each transaction took, whether it succeeded or not. */
  watch(listener: LatencyListener): void;
  /** Deletes one small batch of what is older than a Unix time, for all tenants. */
  expire(before: number): Promise<Expired>;
  /** Does so for traces, and for the oldest while they take more room. Returns how many. */
  pruneTraces(before: number, maxBytes: number): Promise<number>;
  /** The background runs that have not ended, of all tenants and replicas, or those among `ids`. */
  listRuns(ids?: string[]): Promise<OpenRun[]>;
  close(): Promise<void>;
}

export type LatencyListener = (kind: "read" | "write" | "erase", seconds: number) => void;

export interface Expired {
  responses: number;
  conversations: number;
}

export interface FinishedTurn {
  response: ResponseObject;
  /** What the turn built on. It is copied only if its source was deleted while the turn ran. */
  stored: Entry[];
  /** What the request added. */
  input: Entry[];
  output: Entry[];
  report?: TurnReport;
}

export interface OpenRun {
  tenant: string;
  /** Its response's. */
  id: string;
  /** Rises for as long as the run's process lives. */
  beats: number;
}

/** An event on its way to a journal. */
export interface WrittenEvent {
  sequence: number;
  json: string;
}

export function written(event: StreamEvent): WrittenEvent {
  return { sequence: event.sequence_number, json: JSON.stringify(event) };
}

export interface JournalPage {
  events: StreamEvent[];
  /** What comes after them: more at once, more when the run has written it, or nothing. */
  next: "more" | "later" | "end";
}

/**
 * Background runs and their journals. Whichever ends a run first decides its status and writes its
 * last events, in one transaction. From then on, nothing changes either.
 */
interface RunStore {
  /** Stores a response as `queued`, with its input. */
  openRun(turn: Omit<FinishedTurn, "output">): Promise<void>;
  /** Adds the events that the journal lacks. False if the run has ended. */
  journalEvents(id: string, events: WrittenEvent[]): Promise<boolean>;
  /** Stores the turn and its last events. False, with nothing stored, if the run has ended. */
  finishRun(turn: FinishedTurn, events: WrittenEvent[]): Promise<boolean>;
  /** Ends a run with the output that its journal holds, unless it has ended. */
  cancelRun(id: string): Promise<ResponseObject>;
  /** Does so with an error. False if the run has ended, or its heart has beaten again. */
  failRun(run: OpenRun, error: ApiError): Promise<boolean>;
  renewRuns(ids: string[]): Promise<void>;
  /** A bounded number of the events after a sequence number. */
  readJournal(id: string, after: number): Promise<JournalPage>;
}

export interface Lease {
  /** Its writes commit only while the lease is held, and otherwise fail as `storageFailed`. */
  store: TenantStore;
  /** Never rejects, and is safe to call more than once. */
  release(): Promise<void>;
}

/**
 * An id that is unknown, deleted or another tenant's is refused with the same `notFound` error.
 * A fault of the database is a `storageFailed` error, and leaves nothing half written.
 * More than `maxBytes` of items is a `limitExceeded` error, before any of them is loaded.
 */
export interface TenantStore extends RunStore {
  /** Stores a turn. Unless it failed or was cancelled, its items also join its conversation. */
  commitTurn(turn: FinishedTurn): Promise<void>;
  getResponse(id: string): Promise<ResponseObject>;
  /** Hides a response at once, and erases it when no other response builds on it. */
  deleteResponse(id: string): Promise<void>;
  listInputItems(responseId: string, query: PageQuery): Promise<Page>;
  /** Everything that a response saw and said, oldest first. Undefined for an unknown id. */
  loadChain(responseId: string, maxBytes: number): Promise<Entry[] | undefined>;
  /** The newest visible item under each of these ids. Unknown ids are left out. */
  findItems(ids: string[], maxBytes: number): Promise<Map<string, Entry>>;

  /** True for the first to ask about this approval, and for nobody after. */
  claimApproval(id: string): Promise<boolean>;

  createConversation(conversation: Conversation, entries: Entry[]): Promise<void>;
  getConversation(id: string): Promise<Conversation>;
  updateConversation(id: string, metadata: Metadata): Promise<Conversation>;
  /** Hides a conversation at once, and erases it when no response builds on it. */
  deleteConversation(id: string): Promise<void>;
  /**
   * Admits one writer at a time. Another is refused with a `conversationLocked` error, unless the
   * holder's `signal` has aborted: that holder is about to let go, and is waited for.
   */
  lockConversation(id: string, signal?: AbortSignal): Promise<Lease>;
  loadConversation(id: string, maxBytes: number): Promise<Entry[]>;
  appendToConversation(id: string, entries: Entry[]): Promise<void>;
  listConversationItems(id: string, query: PageQuery): Promise<Page>;
  getConversationItem(id: string, itemId: string): Promise<Item>;
  /** Those of these ids that the conversation holds, also from before its latest compaction. */
  findConversationItemIds(id: string, itemIds: string[]): Promise<string[]>;
  deleteConversationItem(id: string, itemId: string): Promise<void>;
}
