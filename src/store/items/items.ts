import type { ExpressionBuilder, SelectQueryBuilder } from "kysely";
import { inBatches } from "../../base/batches.ts";
import type { Scope, Tables } from "../sql/tables.ts";

/** This many ids stay within every database's limit on a statement's parameters. */
export const KEYS_PER_QUERY = { count: 1000 };

export type ItemQuery = SelectQueryBuilder<Tables, "items", object>;

export function selectItems({ db, tenant }: Scope): ItemQuery {
  return db.selectFrom("items").where("tenant", "=", tenant);
}

/** Returns those of `ids` that an item in `query` has. */
export async function findIds(query: ItemQuery, ids: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const batch of inBatches(ids, KEYS_PER_QUERY)) {
    const rows = await query.where("id", "in", batch).select("id").distinct().execute();
    found.push(...rows.map(({ id }) => id));
  }
  return found;
}

/**
 * The condition that an item belongs to a response or conversation that is not deleted, or is input
 * that another response shares. It uses subqueries because, for a thousand items, PostgreSQL would
 * run a join by scanning whole tables.
 */
export function hasVisibleOwner(item: ExpressionBuilder<Tables, "items">) {
  const response = item.selectFrom("responses as r").whereRef("r.seq", "=", "items.response");
  const conversation = item
    .selectFrom("conversations as c")
    .whereRef("c.seq", "=", "items.conversation");
  const sharer = item.selectFrom("responses as s").whereRef("s.base", "=", "items.response");

  return item(response.select("r.deleted"), "=", 0)
    .or(conversation.select("c.deleted"), "=", 0)
    .or(item("items.role", "=", "input").and(sharer.select("s.seq").limit(1), "is not", null));
}

/** Detaches items from their response or conversation, and erases those with no other owner. */
export async function releaseItems(
  { db }: Scope,
  owner: "response" | "conversation",
  ownerSeq: number,
  itemId?: string,
): Promise<void> {
  const other = owner === "response" ? "conversation" : "response";
  const match = { [owner]: ownerSeq, ...(itemId !== undefined && { id: itemId }) };

  await db
    .deleteFrom("items")
    .where((row) => row.and(match))
    .where(other, "is", null)
    .execute();
  await db
    .updateTable("items")
    .set(owner, null)
    .where((row) => row.and(match))
    .execute();
}
