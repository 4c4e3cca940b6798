import type { Conversation } from "../protocol/conversation.ts";
import { notFound } from "../protocol/errors.ts";
import type { Item } from "../protocol/items.ts";
import type { Metadata } from "../protocol/metadata.ts";
import { unixTime } from "../protocol/response.ts";
import type { Entry } from "../turn/history/entry.ts";
import { historyLoader } from "./items/histories.ts";
import { insertItems, toRows } from "./items/insert-items.ts";
import { type ItemQuery, loadEntries, releaseItems, selectItems } from "./items/items.ts";
import type { Scope } from "./sql/tables.ts";

export function findConversation({ db, tenant }: Scope, id: string) {
  return db
    .selectFrom("conversations")
    .select(["seq", "created_at", "metadata"])
    .where((row) => row.and({ id, tenant, deleted: 0 }))
    .executeTakeFirst();
}

export async function requireConversation(scope: Scope, id: string) {
  const row = await findConversation(scope, id);
  if (!row) throw notFound("Conversation", id);
  return row;
}

/** Updates `updated_at`, which also locks the conversation's row until the transaction ends. */
export function touchConversation({ db, tenant }: Scope, id: string) {
  return db
    .updateTable("conversations")
    .set("updated_at", unixTime())
    .where((row) => row.and({ id, tenant, deleted: 0 }))
    .returning("seq")
    .executeTakeFirst();
}

async function beginChange(scope: Scope, id: string): Promise<number> {
  const row = await touchConversation(scope, id);
  if (!row) throw notFound("Conversation", id);
  return row.seq;
}

export async function createConversation(
  scope: Scope,
  { id, created_at, metadata }: Conversation,
  entries: Entry[],
): Promise<void> {
  const row = { id, created_at, updated_at: created_at, metadata: JSON.stringify(metadata) };
  const { seq } = await scope.db
    .insertInto("conversations")
    .values({ tenant: scope.tenant, ...row })
    .returning("seq")
    .executeTakeFirstOrThrow();
  await insertItems(scope, await toRows(entries, "input"), { conversation: seq, response: null });
}

export async function getConversation(scope: Scope, id: string): Promise<Conversation> {
  const { created_at, metadata } = await requireConversation(scope, id);
  return { id, object: "conversation", created_at, metadata: JSON.parse(metadata) };
}

export async function updateConversation(scope: Scope, id: string, metadata: Metadata) {
  const seq = await beginChange(scope, id);
  await scope.db
    .updateTable("conversations")
    .set("metadata", JSON.stringify(metadata))
    .where("seq", "=", seq)
    .execute();
  return getConversation(scope, id);
}

export async function deleteConversation(scope: Scope, id: string): Promise<void> {
  const { seq } = await requireConversation(scope, id);
  await scope.db
    .updateTable("conversations")
    .set({ deleted: 1, metadata: "{}" })
    .where("seq", "=", seq)
    .execute();
  await eraseConversationIfUnused(scope, seq);
}

/** Erases a deleted conversation, unless a response still needs it as its history. */
export async function eraseConversationIfUnused(scope: Scope, seq: number): Promise<void> {
  const { db } = scope;
  const unused = await db
    .selectFrom("conversations")
    .select("seq")
    .where((row) => row.and({ seq, deleted: 1 }))
    .where(({ not, exists }) =>
      not(exists(db.selectFrom("responses").select("seq").where("conversation", "=", seq))),
    )
    .executeTakeFirst();
  if (!unused) return;

  await releaseItems(scope, "conversation", seq);
  await db.deleteFrom("conversations").where("seq", "=", seq).execute();
}

export async function appendToConversation(scope: Scope, id: string, entries: Entry[]) {
  const seq = await beginChange(scope, id);
  await insertItems(scope, await toRows(entries, "input"), { conversation: seq, response: null });
}

const loadHistory = historyLoader((db, bind) =>
  db
    .selectFrom("items")
    .where(
      "tenant",
      "=",
      bind(({ tenant }) => tenant),
    )
    .where(
      "conversation",
      "=",
      bind(({ seq }) => seq),
    ),
);

export async function loadConversation(scope: Scope, id: string, maxBytes: number) {
  const { seq } = await requireConversation(scope, id);
  return loadHistory(scope, seq, maxBytes);
}

export async function readConversationItems<Result>(
  scope: Scope,
  id: string,
  read: (items: ItemQuery) => Promise<Result>,
): Promise<Result> {
  const { seq } = await requireConversation(scope, id);
  return read(selectItems(scope).where("conversation", "=", seq));
}

export async function getConversationItem(scope: Scope, id: string, itemId: string): Promise<Item> {
  const [entry] = await readConversationItems(scope, id, (items) =>
    loadEntries(items.where("id", "=", itemId)),
  );
  if (!entry) throw notFound("Item", itemId);
  return entry.item;
}

export async function deleteConversationItem(scope: Scope, id: string, itemId: string) {
  const seq = await beginChange(scope, id);
  await getConversationItem(scope, id, itemId);
  await releaseItems(scope, "conversation", seq, itemId);
}
