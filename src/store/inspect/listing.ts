import type { Listing } from "../../protocol/console.ts";
import { notFound } from "../../protocol/errors.ts";
import type { Scope } from "../sql/tables.ts";

export const PAGE_ROWS = 25;

const NAMES = { responses: "Response", conversations: "Conversation", traces: "Trace" };

/**
 * Resolves a page's cursor. Cursors are ids, as a `seq` would reveal how busy other tenants are.
 */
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

/** Builds a page. `found` must include one extra row if another page follows. */
export function toListing<Row extends { id: string }>(found: Row[]): Listing<Row> {
  const rows = found.slice(0, PAGE_ROWS);
  return { rows, next: found.length > PAGE_ROWS ? (rows.at(-1)?.id ?? null) : null };
}
