import { notFound } from "../protocol/errors.ts";
import type { Item } from "../protocol/items.ts";
import type { Page, PageQuery } from "../protocol/paging.ts";
import type { Entry } from "../turn/history/entry.ts";
import type { ConversationTotals } from "../turn/store.ts";
import { requireConversation, selectConversation } from "./conversations.ts";
import type { ItemReader } from "./items/item-reader.ts";
import { findIds, type ItemQuery, selectItems } from "./items/items.ts";
import { listItems } from "./items/listed-items.ts";
import { loadByKeys, loadPage } from "./items/read-items.ts";
import { searchKey } from "./sql/search-keys.ts";
import type { Scope } from "./sql/tables.ts";

// The reads of some of a conversation's items.

async function selectHeld(scope: Scope, id: string): Promise<ItemQuery> {
  const { seq } = await requireConversation(scope, id);
  return selectItems(scope).where("conversation", "=", seq);
}

export function listConversationItems(
  reader: ItemReader,
  id: string,
  query: PageQuery,
): Promise<Page> {
  return loadPage(reader, query, (scope) => selectHeld(scope, id));
}

export async function getConversationItem(
  reader: ItemReader,
  id: string,
  itemId: string,
): Promise<Item> {
  const listed = await reader.read(async (scope) =>
    listItems(scope.db, (await selectHeld(scope, id)).where("id", "=", itemId)),
  );
  const [entry] = (await reader.load(listed.slice(0, 1))).entries;
  if (!entry) throw notFound("Item", itemId);
  return entry.item;
}

export async function findConversationItemIds(scope: Scope, id: string, itemIds: string[]) {
  return findIds(await selectHeld(scope, id), itemIds);
}

export async function findConversationCalls(
  reader: ItemReader,
  id: string,
  callIds: string[],
  maxBytes: number,
): Promise<Entry[]> {
  const { seq } = await reader.query((scope) => requireConversation(scope, id));
  return loadByKeys(reader, callIds.map(searchKey), maxBytes, (scope, keys) =>
    selectItems(scope).where("call_id", "in", keys).where("conversation", "=", seq),
  );
}

export async function measureConversation(
  scope: Scope,
  id: string,
): Promise<ConversationTotals | undefined> {
  const row = await selectConversation(scope, id)
    .select(["item_count", "item_bytes", "compactions"])
    .select(({ selectFrom }) =>
      selectFrom("items")
        .select("items.seq")
        .whereRef("items.conversation", "=", "conversations.seq")
        .whereRef("items.seq", ">", "conversations.counted_seq")
        .limit(1)
        .as("uncounted"),
    )
    .executeTakeFirst();
  if (!row) throw notFound("Conversation", id);
  if (row.uncounted !== null) return undefined;
  return { items: row.item_count, bytes: row.item_bytes, mayBeCompacted: row.compactions > 0 };
}
