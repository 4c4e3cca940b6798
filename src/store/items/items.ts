import type { ExpressionBuilder, SelectQueryBuilder } from "kysely";
import { notFound } from "../../protocol/errors.ts";
import type { Item } from "../../protocol/items.ts";
import { historyTooLarge } from "../../protocol/limits.ts";
import type { Page, PageQuery } from "../../protocol/paging.ts";
import type { Entry } from "../../turn/history/entry.ts";
import type { ItemsTable, Scope, Tables } from "../sql/tables.ts";

/** This many ids stay within every database's limit on a statement's parameters. */
const BATCH_SIZE = 1000;

export type ItemQuery = SelectQueryBuilder<Tables, "items", object>;

export function selectItems({ db, tenant }: Scope): ItemQuery {
  return db.selectFrom("items").where("tenant", "=", tenant);
}

export function selectEntries(query: ItemQuery) {
  return query.select(["body", "native"]).orderBy("seq");
}

export async function loadEntries(query: ItemQuery): Promise<Entry[]> {
  return (await selectEntries(query).execute()).map(toEntry);
}

/**
 * Returns the items' size plus `before`, without loading them. Throws if that is over `maxBytes`.
 */
export async function checkSize(query: ItemQuery, maxBytes: number, before = 0): Promise<number> {
  const { bytes } = await query
    .select(({ fn }) => fn.sum(fn("octet_length", ["body"])).as("bytes"))
    .executeTakeFirstOrThrow();
  const total = before + Number(bytes);
  if (total > maxBytes) throw historyTooLarge(maxBytes);
  return total;
}

export async function loadPage(
  query: ItemQuery,
  { limit, order, after }: PageQuery,
): Promise<Page> {
  let rest = query;
  if (after !== undefined) {
    const cursor = await query.where("id", "=", after).select("seq").executeTakeFirst();
    if (!cursor) throw notFound("Item", after, "after");
    rest = query.where("seq", order === "asc" ? ">" : "<", cursor.seq);
  }

  const rows = await rest
    .select("body")
    .orderBy("seq", order)
    .limit(limit + 1)
    .execute();
  const items = rows.slice(0, limit).map(({ body }): Item => JSON.parse(body));
  return { items, hasMore: rows.length > limit };
}

/** Finds the newest visible item with each of these ids. */
export async function findItems(scope: Scope, ids: string[], maxBytes: number) {
  const found = new Map<string, Entry>();
  let bytes = 0;

  for (const batch of inBatches(ids)) {
    const newestVisible = scope.db
      .selectFrom("items")
      .where("items.tenant", "=", scope.tenant)
      .where("items.id", "in", batch)
      .where("items.role", "!=", "inherited")
      .where(hasVisibleOwner)
      .groupBy("items.id")
      .select(({ fn }) => fn.max("items.seq").as("seq"));

    const items = selectItems(scope).where("seq", "in", newestVisible);
    bytes = await checkSize(items, maxBytes, bytes);
    for (const entry of await loadEntries(items)) found.set(entry.item.id, entry);
  }
  return found;
}

/** Returns those of `ids` that an item in `query` has. */
export async function findIds(query: ItemQuery, ids: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const batch of inBatches(ids)) {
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

export function toEntry({ body, native }: Pick<ItemsTable, "body" | "native">): Entry {
  const item: Item = JSON.parse(body);
  return native === null ? { item } : { item, native: JSON.parse(native) };
}

function* inBatches<Value>(values: Value[]): Generator<Value[]> {
  for (let start = 0; start < values.length; start += BATCH_SIZE) {
    yield values.slice(start, start + BATCH_SIZE);
  }
}
