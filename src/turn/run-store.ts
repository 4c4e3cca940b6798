import type { ApiError } from "../protocol/errors.ts";
import type { StreamEvent } from "../protocol/events.ts";
import type { ResponseObject } from "../protocol/response.ts";
import type { FinishedTurn } from "./store.ts";

export interface OpenRun {
  tenant: string;
  /** The id of the run's response. */
  id: string;
  /** Counts the run's heartbeats, so it rises for as long as the run's process lives. */
  beats: number;
}

/** An event serialized for a journal. */
export interface WrittenEvent {
  sequence: number;
  json: string;
}

export function written(event: StreamEvent): WrittenEvent {
  return { sequence: event.sequence_number, json: JSON.stringify(event) };
}

export interface JournalPage {
  events: StreamEvent[];
  /** Whether more events can be read at once, later when the run has written them, or never. */
  next: "more" | "later" | "end";
}

/**
 * Background runs and their journals. The first call that ends a run decides its status and writes
 * its last events, in one transaction. After that, neither changes.
 */
export interface RunStore {
  /** Stores a response as `queued`, with its input. */
  openRun(turn: Omit<FinishedTurn, "output">): Promise<void>;
  /** Adds the events that the journal lacks. Returns false if the run has ended. */
  journalEvents(id: string, events: WrittenEvent[]): Promise<boolean>;
  /**
   * Stores the turn and its last events. Returns false, and stores nothing, if the run has ended.
   */
  finishRun(turn: FinishedTurn, events: WrittenEvent[]): Promise<boolean>;
  /** Cancels a run that has not ended. Its output is what its journal holds. */
  cancelRun(id: string): Promise<ResponseObject>;
  /**
   * Fails a run whose heartbeat has expired. Returns false if it has ended or renewed it meanwhile.
   */
  failRun(run: OpenRun, error: ApiError): Promise<boolean>;
  renewRuns(ids: string[]): Promise<void>;
  /** Reads a bounded number of the events after a sequence number. */
  readJournal(id: string, after: number): Promise<JournalPage>;
}

/** What a process does for the background runs of all tenants at once. */
export interface SharedRunStore {
  /** The background runs that have not ended, of all tenants and replicas, or those among `ids`. */
  listRuns(ids?: string[]): Promise<OpenRun[]>;
}
