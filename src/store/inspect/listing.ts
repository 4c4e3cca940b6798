import type { Listing } from "../../protocol/console.ts";
import { notFound } from "../../protocol/errors.ts";
import type { Scope } from "../tables.ts";

export const PAGE_ROWS = 25;

const NAMES = { responses: "Response", conversations: "Conversation", traces: "Trace" };

/** A cursor is an id, since a `seq` would tell a tenant how busy the others are. */
export async function seqOfCursor({ db, tenant }: Scope, table: keyof typeof NAMES, id?: string) {
  if (id === undefined) return Number.MAX_SAFE_INTEGER;

  const row = await db
    .selectFrom(table)
    .select("seq")
    .where((row) => row.and({ id, tenant }))
    .executeTakeFirst();
  if (!row) throw notFound(NAMES[table], id, "before");
  return row.seq;
}

/** Takes one row more than a page holds, to tell whether another page follows. */
export function listingOf<Row extends { id: string }>(found: Row[]): Listing<Row> {
  const rows = found.slice(0, PAGE_ROWS);
  return { rows, next: found.length > PAGE_ROWS ? (rows.at(-1)?.id ?? null) : null };
}
