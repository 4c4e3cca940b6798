import type { ApiError } from "../protocol/errors.ts";
import type { ResponseObject } from "../protocol/response.ts";
import type { MemoryAccount } from "./memory.ts";
import type { PackedEvent } from "./packed-events.ts";
import type { FinishedTurn } from "./store.ts";

export interface OpenRun {
  tenant: string;
  /** The id of the run's response. */
  id: string;
  /** Counts the run's heartbeats and writes, so it rises for as long as its process is working. */
  beats: number;
  /** Whether the database still has the connection on which the run last gave a sign of life. */
  isConnected: boolean;
}

export interface JournalPage {
  /** The first of these may begin before the sequence number that was asked for. */
  events: PackedEvent[];
  /** Whether more events can be read at once, later when the run has written them, or never. */
  next: "more" | "later" | "end";
}

/** What was loaded, and its size. Without `value`, there was no room for that many bytes. */
export interface Sized<Value> {
  value?: Value;
  bytes: number;
}

/** A read looks at `room` just before it loads anything. It is for the caller to count the bytes. */
export type Room = Pick<MemoryAccount, "room">;

/**
 * Background runs and their journals. The first call that ends a run decides its status and writes
 * its last events, in one transaction. After that, neither changes.
 */
export interface RunStore {
  /** Stores a response as `queued`, with its input. */
  openRun(turn: Omit<FinishedTurn, "output">): Promise<void>;
  /**
   * Stores the turn and its last events. Returns false, and stores nothing, if the run has ended.
   */
  finishRun(turn: FinishedTurn, events: PackedEvent[]): Promise<boolean>;
  /** Cancels a run, whose output is then what its journal holds. Leaves any other response alone. */
  cancelRun(id: string): Promise<void>;
  /**
   * Fails a run whose heartbeat has expired. Returns false if it has ended or renewed it meanwhile.
   */
  failRun(run: Pick<OpenRun, "id" | "beats">, error: ApiError): Promise<boolean>;
  /** Reads a response without its output, which is what unpacking its events needs. */
  readSnapshot(id: string, room: Room): Promise<Sized<ResponseObject>>;
  /** Reads a page, bounded in bytes, of the events after a sequence number. */
  readJournal(id: string, after: number, room: Room): Promise<Sized<JournalPage>>;
}

export interface JournalAppend {
  tenant: string;
  id: string;
  events: PackedEvent[];
}

/**
 * What a process does for the background runs of all tenants at once. The writes never wait for a
 * run that another transaction has locked. They leave it out.
 */
export interface SharedRunStore {
  /** The background runs that have not ended, of all replicas. */
  listRuns(): Promise<OpenRun[]>;
  /** Returns those of the ids whose runs have not ended. */
  findOpenRuns(ids: string[]): Promise<string[]>;
  renewRuns(ids: string[]): Promise<void>;
  /**
   * Adds the events that each journal lacks, in one transaction. Returns the ids of the runs that
   * now have them, which leaves out those that have ended or are locked.
   */
  appendToJournals(appends: JournalAppend[]): Promise<string[]>;
}
