import type { Item } from "./items.ts";
import type { ResponseStatus, Usage } from "./response.ts";

// What the console and its server say to each other. They are released together.

/** How a turn went, beyond what its response tells. It is stored, so it is a format. */
export interface TurnReport {
  upstream: string;
  /** The worker's id, which tells a tenant nothing about its address. */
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
  /** Why it failed or is incomplete. */
  reason?: string;
  usage?: Usage;
  report?: TurnReport;
  /** Its response is too large for its reason, usage, instructions and tools to be read. */
  is_large?: boolean;
}

export interface ResponseRow extends TurnSummary {
  /** The start of its last input item. */
  preview: string;
}

export interface ConversationRow {
  id: string;
  created_at: number;
  updated_at: number;
  /** The start of its first item. */
  preview: string;
  latest?: Pick<TurnSummary, "status" | "model">;
}

export interface Turn extends TurnSummary {
  instructions?: string;
  tools: string[];
  conversation?: string;
  has_trace: boolean;
  /** The responses that continue it. More than one is a fork. */
  continuations: string[];
}

export interface ShownItem {
  item: Item;
  /** Present on a call or a request for approval, and null while it has no answer. */
  answer?: { item: Item; response?: string } | null;
  /** A turn that has been deleted went on from it, and so had its answer. */
  is_answer_deleted?: boolean;
}

/** Consecutive items: those of one turn, or those that were added to a conversation directly. */
export interface Segment {
  turn?: Turn;
  /** In place of deleted turns. */
  is_deleted?: boolean;
  /** The turn's items did not join its conversation. */
  is_aside?: boolean;
  items: ShownItem[];
  /** How many items at its start are not shown. */
  omitted: number;
}

export interface Timeline {
  segments: Segment[];
  /** Where the page before this one ends: at a response, or before an item of the conversation. */
  earlier: string | null;
  has_later?: boolean;
}

/** A page ends before an item, or else is the one around the id of an item or a call. */
export interface ConversationPlace {
  before?: string;
  mark?: string;
}

export interface Match {
  kind: "response" | "conversation" | "trace";
  id: string;
}

/** The first line of a trace. Users save traces, so it is a format. */
export interface TraceHead {
  format: "callsign-trace";
  version: 1;
  /** The response's id, unless the turn failed before it had a response. */
  id: string;
  request_id: string;
  created_at: number;
  model: string;
  status: ResponseStatus;
  /** Whether its response was stored. */
  stored: boolean;
  error?: string;
  repairs: string[];
  /** It reached its limit, and lacks something. */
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
  /** The mean. Null when no output began. */
  first_output_ms: number | null;
}

export interface WorkerRow {
  id: string;
  upstream: string;
  url: string;
  state: string;
  complaint: string;
  load: number;
  /** Oldest first. The last interval has not ended. */
  samples: ActivitySample[];
}

export interface Fleet {
  interval_seconds: number;
  workers: WorkerRow[];
}
