import type { Item } from "./items.ts";
import type { ResponseStatus, Usage } from "./response.ts";

// The types of the console's API. The console and the server are released together.

/** The facts about a turn that its response lacks. This is a stored format. */
export interface TurnReport {
  upstream: string;
  /** The worker's id, which does not reveal its address to a tenant. */
  worker?: string;
  first_output_ms?: number;
  total_ms: number;
  repairs: string[];
}

export interface Listing<Row> {
  rows: Row[];
  /** The `before` of the next page, if there is one. */
  next: string | null;
}

export interface ListQuery {
  before?: string;
  status?: ResponseStatus;
  model?: string;
}

export interface TurnSummary {
  id: string;
  created_at: number;
  status: ResponseStatus;
  model: string;
  /** Why the turn failed or is incomplete. */
  reason?: string;
  usage?: Usage;
  report?: TurnReport;
  /**
   * The response is too large to load, so its reason, usage, instructions and tools are missing.
   */
  is_large?: boolean;
}

export interface ResponseRow extends TurnSummary {
  /** The start of the response's last input item. */
  preview: string;
}

export interface ConversationRow {
  id: string;
  created_at: number;
  updated_at: number;
  /** The start of the conversation's first item. */
  preview: string;
  latest?: Pick<TurnSummary, "status" | "model">;
}

export interface Turn extends TurnSummary {
  instructions?: string;
  tools: string[];
  conversation?: string;
  has_trace: boolean;
  /** The responses that continue this one. More than one is a fork. */
  continuations: string[];
}

export interface ShownItem {
  item: Item;
  /** Present on a call or a request for approval, and null while it has no answer. */
  answer?: { item: Item; response?: string } | null;
  /** The answer was in a later turn, which has been deleted. */
  is_answer_deleted?: boolean;
}

/** Consecutive items: those of one turn, or those that were added to a conversation directly. */
export interface Segment {
  turn?: Turn;
  /** The segment is a placeholder for deleted turns. */
  is_deleted?: boolean;
  /** The turn's items did not join its conversation. */
  is_aside?: boolean;
  items: ShownItem[];
  /** How many items at the segment's start are not shown. */
  omitted: number;
}

export interface Timeline {
  segments: Segment[];
  /** Where the page before this one ends: at a response, or before an item of the conversation. */
  earlier: string | null;
  has_later?: boolean;
}

/**
 * Selects a page of a conversation: the one that ends `before` an item, or the one around `mark`.
 */
export interface ConversationPlace {
  before?: string;
  mark?: string;
}

export interface Match {
  kind: "response" | "conversation" | "trace";
  id: string;
}

/** The first line of a trace. Users save traces, so this is a stored format. */
export interface TraceHead {
  format: "callsign-trace";
  version: 1;
  /** The response's id, unless the turn failed before it had a response. */
  id: string;
  request_id: string;
  created_at: number;
  model: string;
  status: ResponseStatus;
  /** Whether the trace's response was stored. */
  stored: boolean;
  error?: string;
  repairs: string[];
  /** The trace reached its size limit, so parts of it are missing. */
  cut: boolean;
}

export interface TraceRow extends TraceHead {
  bytes: number;
}

export interface Session {
  tenant: string;
  traces: string;
}

/** What a worker did in one interval. */
export interface ActivitySample {
  requests: number;
  repairs: number;
  /** The mean time to the first output. It is null when no output began. */
  first_output_ms: number | null;
}

export interface WorkerRow {
  id: string;
  upstream: string;
  url: string;
  state: string;
  last_error: string;
  load: number;
  /** The samples, oldest first. The last interval has not ended yet. */
  samples: ActivitySample[];
}

export interface Fleet {
  interval_seconds: number;
  workers: WorkerRow[];
}
