import type { Generated, Kysely } from "kysely";
import type { ResponseStatus } from "../protocol/response.ts";

// Whatever a user wrote is kept as JSON text. Its escapes carry NUL characters and lone
// surrogates, which text columns would refuse or replace.

type Flag = 0 | 1;

interface ConversationRow {
  seq: Generated<number>;
  tenant: string;
  id: string;
  created_at: number;
  /** When it last had a turn or a change. Retention counts from here. */
  updated_at: number;
  metadata: string;
  deleted: Generated<Flag>;
}

interface ResponseRow {
  seq: Generated<number>;
  tenant: string;
  id: string;
  created_at: number;
  status: ResponseStatus;
  /** A search key. Null once the response is deleted. */
  model: string | null;
  report: string | null;
  parent: number | null;
  /** The response whose whole input begins this one's, and is not stored again. */
  base: number | null;
  /** Of its whole input, if another response may have it as its base. */
  input_digest: string | null;
  conversation: number | null;
  /** The last item that the conversation held when this response was made in it. */
  conversation_mark: number | null;
  /** The response object, without its output. */
  body: string;
  deleted: Generated<Flag>;
}

/** `inherited` is history whose source was deleted while the response was being generated. */
export type ItemRole = "inherited" | "input" | "output";

/** An item is kept once, and belongs to a response, to a conversation, or to both. */
export interface ItemRow {
  /** Orders every history. It is never reused. */
  seq: Generated<number>;
  tenant: string;
  /** Not a key: clients send the same ids again and again. */
  id: string;
  /** A search key, on calls and their answers. */
  call_id: string | null;
  response: number | null;
  conversation: number | null;
  role: ItemRole;
  body: string;
  native: string | null;
}

/** A background response that has not ended. Whoever writes to its journal locks this row first. */
interface RunRow {
  seq: Generated<number>;
  tenant: string;
  /** The response's. */
  id: string;
  response: number;
  beats: Generated<number>;
  /** How many events its journal holds. */
  journalled: Generated<number>;
}

/** Consecutive events of a background response. */
interface JournalRow {
  seq: Generated<number>;
  tenant: string;
  response: number;
  /** The sequence number of the last of them. */
  last_event: number;
  /** `{"events": […]}` */
  body: string;
}

/** Traces are short-lived, and may hold turns that were not to be stored. No export has them. */
interface TraceRow {
  seq: Generated<number>;
  tenant: string;
  id: string;
  request_id: string;
  created_at: number;
  /** Those that its turn made, with spaces between. */
  call_ids: string;
  bytes: number;
  /** The first line of `body`. */
  head: string;
  /** JSON Lines. */
  body: string;
}

export interface Tables {
  conversations: ConversationRow;
  responses: ResponseRow;
  items: ItemRow;
  runs: RunRow;
  journal: JournalRow;
  /** The approvals that have been used. */
  approvals: { seq: Generated<number>; tenant: string; id: string };
  traces: TraceRow;
  secrets: { name: string; value: string };
  /** Only in PostgreSQL. */
  leases: { conversation: string; token: string; expires_at: Date };
}

/** The tables that an export holds. Each refers only to itself and to those before it. */
export const DATA_TABLES = [
  "conversations",
  "responses",
  "items",
  "runs",
  "journal",
  "approvals",
] as const;
export type DataTable = (typeof DATA_TABLES)[number];

export type Db = Kysely<Tables>;

/** One transaction, on behalf of one tenant. */
export interface Scope {
  db: Db;
  /** The same object for all transactions on one database. */
  database: { locksRows?: boolean };
  tenant: string;
}
