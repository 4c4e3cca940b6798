import type { Conversation } from "../protocol/conversation.ts";
import type { Entry } from "../turn/history/entry.ts";
import type { FinishedTurn } from "../turn/store.ts";
import { findConversation, holdsItem, touchConversation } from "./conversations.ts";
import { selectResponse } from "./responses/responses.ts";
import type { Scope } from "./sql/tables.ts";

// These checks tell whether a write took effect after its commit went unanswered. That commit may
// still be in flight, so each check either waits for a lock that the commit holds, or guards an
// insert that a unique id would refuse.

export async function hasTurn({ db, tenant }: Scope, { response }: FinishedTurn) {
  const row = await db
    .selectFrom("responses")
    .select("seq")
    .where((row) => row.and({ id: response.id, tenant, status: response.status }))
    .executeTakeFirst();
  return row !== undefined;
}

export async function hasConversation(scope: Scope, { id }: Conversation, _entries: Entry[]) {
  return (await findConversation(scope, id)) !== undefined;
}

/** Checks only the first entry, which is enough because ids are unique within a conversation. */
export async function hasEntries(scope: Scope, id: string, [first]: Entry[]) {
  return first !== undefined && !(await lacksItem(scope, id, first.item.id));
}

export async function lacksResponse(scope: Scope, id: string) {
  return (await selectResponse(scope, id).executeTakeFirst()) === undefined;
}

export async function lacksConversation(scope: Scope, id: string) {
  return (await findConversation(scope, id)) === undefined;
}

export async function lacksItem(scope: Scope, id: string, itemId: string) {
  const conversation = await touchConversation(scope, id);
  return !conversation || !(await holdsItem(scope, conversation.seq, itemId));
}
