import { randomInt } from "node:crypto";
import type { Conversation } from "../protocol/conversation.ts";
import { notFound } from "../protocol/errors.ts";
import type { Metadata } from "../protocol/metadata.ts";
import { unixTime } from "../protocol/response.ts";
import type { Entry } from "../turn/history/entry.ts";
import { insertItems, toRows } from "./items/insert-items.ts";
import { releaseItems, selectItems } from "./items/items.ts";
import type { Scope } from "./sql/tables.ts";

export function selectConversation({ db, tenant }: Scope, id: string) {
  return db.selectFrom("conversations").where((row) => row.and({ id, tenant, deleted: 0 }));
}

export function findConversation(scope: Scope, id: string) {
  return selectConversation(scope, id).select(["seq", "created_at", "metadata"]).executeTakeFirst();
}

export async function requireConversation(scope: Scope, id: string) {
  const row = await findConversation(scope, id);
  if (!row) throw notFound("Conversation", id);
  return row;
}

/**
 * A revision rises by a random step. If the database loses a commit, as in a failover, the next change
 * then does not get the revision under which some replica has cached the lost one.
 */
const MAX_REVISION_STEP = 2 ** 24;

export interface RevisionChange {
  from: number;
  to: number;
}

/**
 * Every change to a conversation begins with this. It raises the revision, which also locks the
 * conversation's row until the transaction ends.
 */
export async function touchConversation({ db, tenant }: Scope, id: string) {
  const step = randomInt(1, MAX_REVISION_STEP);
  const touched = await db
    .updateTable("conversations")
    .set((row) => ({ updated_at: unixTime(), revision: row("revision", "+", step) }))
    .where((row) => row.and({ id, tenant, deleted: 0 }))
    .returning(["seq", "revision"])
    .executeTakeFirst();
  if (!touched) return undefined;
  const revision: RevisionChange = { from: touched.revision - step, to: touched.revision };
  return { seq: touched.seq, revision };
}

async function beginChange(scope: Scope, id: string) {
  const row = await touchConversation(scope, id);
  if (!row) throw notFound("Conversation", id);
  return row;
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
  const { seq } = await beginChange(scope, id);
  await scope.db
    .updateTable("conversations")
    .set("metadata", JSON.stringify(metadata))
    .where("seq", "=", seq)
    .execute();
  return getConversation(scope, id);
}

/** Returns the conversation's `seq`. */
export async function deleteConversation(scope: Scope, id: string): Promise<number> {
  const { seq } = await requireConversation(scope, id);
  await scope.db
    .updateTable("conversations")
    .set({ deleted: 1, metadata: "{}" })
    .where("seq", "=", seq)
    .execute();
  await eraseConversationIfUnused(scope, seq);
  return seq;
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

/** Returns how the conversation's revision has changed. */
export async function appendToConversation(scope: Scope, id: string, entries: Entry[]) {
  const { seq, revision } = await beginChange(scope, id);
  await insertItems(scope, await toRows(entries, "input"), { conversation: seq, response: null });
  return revision;
}

/** Returns the conversation's `seq`. */
export async function deleteConversationItem(scope: Scope, id: string, itemId: string) {
  const { seq } = await beginChange(scope, id);
  if (!(await holdsItem(scope, seq, itemId))) throw notFound("Item", itemId);
  await releaseItems(scope, "conversation", seq, itemId);
  return seq;
}

export async function holdsItem(scope: Scope, conversation: number, id: string) {
  const item = await selectItems(scope)
    .select("seq")
    .where((row) => row.and({ conversation, id }))
    .executeTakeFirst();
  return item !== undefined;
}
