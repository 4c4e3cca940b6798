import { inBatches } from "../../base/batches.ts";
import { notFound } from "../../protocol/errors.ts";
import { MIB } from "../../protocol/limits.ts";
import type { Page, PageQuery } from "../../protocol/paging.ts";
import type { Entry } from "../../turn/history/entry.ts";
import type { Scope } from "../sql/tables.ts";
import type { ItemReader, LoadedItems } from "./item-reader.ts";
import { hasVisibleOwner, type ItemQuery, KEYS_PER_QUERY, selectItems } from "./items.ts";
import { type ListedItem, listItems, totalBytes } from "./listed-items.ts";

/** A page ends before the item that would take it past either of these. It holds at least one. */
const PAGE_BYTES = 16 * MIB;
const PAGE_VALUES = 500_000;

/** Loads all of the listed items, or refuses them. */
export async function loadWithin(
  reader: ItemReader,
  listed: ListedItem[],
  maxBytes: number,
): Promise<LoadedItems> {
  const { limit } = reader;
  limit.check({ bytes: totalBytes(listed), values: 0 }, maxBytes);
  const loaded = await reader.load(listed, limit.valuesLeft(maxBytes));
  limit.check(loaded.size, maxBytes);
  limit.add(loaded.size);
  return loaded;
}

/** Loads a page of the items that `select` gives. */
export async function loadPage(
  reader: ItemReader,
  { limit, order, after }: PageQuery,
  select: (scope: Scope) => Promise<ItemQuery>,
): Promise<Page> {
  const listed = await reader.read(async (scope) => {
    let items = await select(scope);
    if (after !== undefined) {
      const cursor = await items.where("id", "=", after).select("seq").executeTakeFirst();
      if (!cursor) throw notFound("Item", after, "after");
      items = items.where("seq", order === "asc" ? ">" : "<", cursor.seq);
    }
    return listItems(scope.db, items.orderBy("seq", order).limit(limit + 1), order);
  });

  let bytes = 0;
  const fitting = listed.slice(0, limit).filter((row, at) => {
    bytes += row.bytes + row.native_bytes;
    return at === 0 || bytes <= PAGE_BYTES;
  });
  const { entries } = await reader.load(fitting, PAGE_VALUES);
  return { items: entries.map(({ item }) => item), hasMore: entries.length < listed.length };
}

/** Loads the items that `select` finds for any number of keys, oldest first. */
export async function loadByKeys(
  reader: ItemReader,
  keys: string[],
  maxBytes: number,
  select: (scope: Scope, batch: string[]) => ItemQuery,
): Promise<Entry[]> {
  const listed: ListedItem[] = [];
  const batches = [...inBatches(new Set(keys), KEYS_PER_QUERY)];

  for (const batch of batches) {
    await reader.pause();
    for (const row of await reader.query((scope) => listItems(scope.db, select(scope, batch)))) {
      // The text that comes with a listing is not reserved yet, so it must not pile up.
      listed.push(batches.length === 1 ? row : { ...row, body: null, native: null });
    }
  }
  listed.sort((one, other) => one.seq - other.seq);
  return (await loadWithin(reader, listed, maxBytes)).entries;
}

/** Finds the newest visible item with each of these ids. */
export async function findItems(reader: ItemReader, ids: string[], maxBytes: number) {
  const entries = await loadByKeys(reader, ids, maxBytes, (scope, batch) => {
    const newestVisible = scope.db
      .selectFrom("items")
      .where("items.tenant", "=", scope.tenant)
      .where("items.id", "in", batch)
      .where("items.role", "!=", "inherited")
      .where(hasVisibleOwner)
      .groupBy("items.id")
      .select(({ fn }) => fn.max("items.seq").as("seq"));
    return selectItems(scope).where("seq", "in", newestVisible);
  });
  return new Map(entries.map((entry) => [entry.item.id, entry]));
}
