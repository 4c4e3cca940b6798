import { type Expression, sql } from "kysely";
import type { Db } from "../sql/tables.ts";
import type { ItemQuery } from "./items.ts";

// Items are read in two steps: first their sizes, and their text once there is room for it.

/**
 * Text up to this size in all comes with the sizes, which saves a round trip. It is dropped at once
 * if there is no room, so each connection holds at most this much that is not reserved.
 */
const INLINE_BYTES = 256 * 1024;

export interface ListedItem {
  seq: number;
  /** The size of `body`, which is what limits count. */
  bytes: number;
  native_bytes: number;
  /** Null unless the listing is small enough to hold its text. */
  body: string | null;
  native: string | null;
}

export function selectSizes(items: ItemQuery) {
  return items.select([
    "seq",
    sql<number>`octet_length(body)`.as("bytes"),
    sql<number>`coalesce(octet_length(native), 0)`.as("native_bytes"),
  ]);
}

// The next two are for a statement that has the result of `selectSizes` as `listed`.

export const IS_SMALL = sql`(select sum(bytes + native_bytes) from listed) <= ${sql.lit(INLINE_BYTES)}`;

/** The columns of a `ListedItem`. */
export function listedColumns(db: Db): Expression<unknown> {
  const text = (column: "body" | "native") =>
    db.selectFrom("items").select(column).where("seq", "=", sql.ref<number>("listed.seq"));

  return sql`listed.seq, listed.bytes, listed.native_bytes,
    case when ${IS_SMALL} then ${text("body")} end as body,
    case when listed.native_bytes > 0 and ${IS_SMALL} then ${text("native")} end as native`;
}

export async function listItems(db: Db, items: ItemQuery, order: "asc" | "desc" = "asc") {
  const { rows } = await sql<ListedItem>`with listed as materialized ${selectSizes(items)}
    select ${listedColumns(db)} from listed order by listed.seq ${sql.raw(order)}`.execute(db);
  return rows;
}

export function totalBytes(listed: ListedItem[]): number {
  return listed.reduce((sum, { bytes }) => sum + bytes, 0);
}
