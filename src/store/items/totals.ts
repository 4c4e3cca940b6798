import { type Expression, type SqlBool, sql } from "kysely";
import { COMPACTION_PREFIX } from "../../protocol/ids.ts";
import { type Bind, precompiled } from "../sql/precompiled.ts";

/** Whether an item has the kind of id that Callsign gives to compactions. A client may use one too. */
export const NAMED_AS_COMPACTION = sql<SqlBool>`id like ${sql.lit(`${COMPACTION_PREFIX}%`)}`;

const OPENING = '{"type":"compaction",';

/** Whether an item is a compaction. Callsign writes the `type` of those first. */
export const IS_COMPACTION: Expression<SqlBool> = sql`
  substr(body, 1, ${sql.lit(OPENING.length)}) = ${sql.lit(OPENING)}`;

/**
 * Adds the items that a conversation's totals lack. Those are usually the ones just inserted, but
 * after a migration or an import they are all of them.
 */
export const updateTotals = precompiled((db, bind: Bind<number>) => {
  const isCompaction = sql`${NAMED_AS_COMPACTION} or ${IS_COMPACTION}`;
  const totals = db
    .selectFrom("items")
    .where("conversation", "=", sql.ref<number>("c.seq"))
    .where("seq", ">", sql.ref<number>("c.counted_seq"))
    .select([
      sql`coalesce(max(seq), c.counted_seq)`.as("counted_seq"),
      sql`c.item_count + count(*)`.as("item_count"),
      sql`c.item_bytes + coalesce(sum(octet_length(body)), 0)`.as("item_bytes"),
      sql`c.compactions + count(case when ${isCompaction} then 1 end)`.as("compactions"),
    ]);

  return db
    .updateTable("conversations as c")
    .set(sql`(counted_seq, item_count, item_bytes, compactions)`, sql`${totals}`)
    .where(
      "c.seq",
      "=",
      bind((seq) => seq),
    );
});
