import type { Generated, Kysely } from "kysely";
import type { ResponseStatus } from "../../protocol/response.ts";
import { FILE_TABLES, type FileTables } from "./file-tables.ts";

// Everything that a user wrote is stored as JSON text, because JSON escapes NUL characters and lone
// surrogates, which a text column would refuse or replace.

type SqlBoolean = 0 | 1;

interface ConversationsTable {
  seq: Generated<number>;
  tenant: string;
  id: string;
  created_at: number;
  /** When the conversation last had a turn or a change. Retention counts from this time. */
  updated_at: number;
  metadata: string;
  deleted: Generated<SqlBoolean>;
  /** Rises by one whenever `updated_at` is set, so that a cached history can be validated. */
  revision: Generated<number>;
  /** The last item that the next three totals include. They do not fall when an item is deleted. */
  counted_seq: Generated<number>;
  item_count: Generated<number>;
  item_bytes: Generated<number>;
  /** How many of the items may be compactions. */
  compactions: Generated<number>;
}

interface ResponsesTable {
  seq: Generated<number>;
  tenant: string;
  id: string;
  created_at: number;
  status: ResponseStatus;
  /** A copy of the body's `model`, for indexed search. Null once the response is deleted. */
  model: string | null;
  report: string | null;
  parent: number | null;
  /** An earlier response whose whole input is a prefix of this one's, and is stored only there. */
  base: number | null;
  /** The digest of the whole input. Null unless later responses may use this one as `base`. */
  input_digest: string | null;
  conversation: number | null;
  /** The `seq` of the conversation's last item at the time when this response was stored. */
  conversation_mark: number | null;
  /** The two digests of the request's `Fingerprint`. Null once the response is deleted. */
  request_digest: string | null;
  idempotency_key: string | null;
  /** The response object, without its output. */
  body: string;
  deleted: Generated<SqlBoolean>;
}

/**
 * How an item relates to its response. An `inherited` item is a copy of history whose parent
 * response or conversation was deleted while the response was being generated.
 */
export type ItemRole = "inherited" | "input" | "output";

/** An item is kept once, and belongs to a response, to a conversation, or to both. */
export interface ItemsTable {
  /** The order of items in every history. A value is never reused. */
  seq: Generated<number>;
  tenant: string;
  /** This is not unique, because clients send the same ids again and again. */
  id: string;
  /** The search key that a call shares with its output, or an approval with its request. */
  call_id: string | null;
  response: number | null;
  conversation: number | null;
  role: ItemRole;
  body: string;
  native: string | null;
}

/** A background response that has not ended. Writers to its journal lock this row first. */
interface RunsTable {
  seq: Generated<number>;
  tenant: string;
  /** The id of the response. */
  id: string;
  response: number;
  /** The heartbeat: a counter that the replica running the response keeps incrementing. */
  beats: Generated<number>;
  /** How many events its journal holds. */
  journalled: Generated<number>;
  /** The PostgreSQL server process through which the run last gave a sign of life. */
  backend: number | null;
}

/** Consecutive events of a background response. */
interface JournalTable {
  seq: Generated<number>;
  tenant: string;
  response: number;
  /** The sequence number of the last event in this row. */
  last_event: number;
  /** The events as JSON, in the form `{"events": […]}`. */
  body: string;
}

/** A debugging trace. Exports leave traces out, since they may hold turns with `store: false`. */
interface TracesTable {
  seq: Generated<number>;
  tenant: string;
  id: string;
  request_id: string;
  created_at: number;
  /** The ids of the tool calls that the turn made, separated by spaces. */
  call_ids: string;
  bytes: number;
  /** The first line of `body`. */
  head: string;
  /** The trace, as JSON Lines. */
  body: string;
}

export interface Tables extends FileTables {
  conversations: ConversationsTable;
  responses: ResponsesTable;
  items: ItemsTable;
  runs: RunsTable;
  journal: JournalTable;
  /** The approvals that have been used. */
  approvals: { seq: Generated<number>; tenant: string; id: string };
  traces: TracesTable;
  /** One row for each import. A history that was cached before an import is not used after it. */
  imports: { seq: Generated<number>; created_at: number };
  secrets: { name: string; value: string };
  /** Conversation locks. This table exists only in PostgreSQL. */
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
  ...FILE_TABLES,
] as const;
export type DataTable = (typeof DATA_TABLES)[number];

export type Db = Kysely<Tables>;

/** A transaction, and the tenant whose data it works on. */
export interface Scope {
  db: Db;
  /** The same object for all transactions on one database, so it can serve as a cache key. */
  database: { locksRows?: boolean };
  tenant: string;
  /** Reserves memory for data that is about to be read. Without room, it ends the transaction. */
  reserve?(bytes: number): void;
}
