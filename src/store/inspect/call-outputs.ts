import { sql } from "kysely";
import type { Segment, ShownItem } from "../../protocol/console.ts";
import { type Item, isCall, isCallOutput } from "../../protocol/items.ts";
import { hasVisibleOwner, type ItemQuery, selectItems } from "../items/items.ts";
import { callKeyOf, searchKey } from "../sql/search-keys.ts";
import type { Scope } from "../sql/tables.ts";
import { parseTruncated, type SegmentDraft } from "./item-budget.ts";
import { readTurns } from "./turns.ts";

/**
 * How many items with a call's id are read. A client that resends its history repeats the call, so
 * the output is not always the first.
 */
const CANDIDATES = 16;

interface PendingCall {
  shown: ShownItem;
  seq: number;
}

/**
 * Attaches each tool output or approval to the call that it answers. If the answer is not on this
 * page, it is looked up in `elsewhere`.
 */
export async function withAnswers(scope: Scope, drafts: SegmentDraft[], elsewhere: ItemQuery) {
  const waiting = new Map<string, PendingCall>();

  const segments = drafts.map(({ rows, turn, is_deleted, is_aside, omitted }): Segment => {
    // A turn that did not join its conversation cannot answer the conversation's calls.
    const open = is_aside ? new Map<string, PendingCall>() : waiting;
    const items: ShownItem[] = [];
    if (is_deleted) {
      for (const { shown } of waiting.values()) shown.is_answer_deleted = true;
      waiting.clear();
    }

    for (const { item, seq } of rows) {
      const answered = isAnswer(item) ? (callKeyOf(item) ?? "") : "";
      const call = open.get(answered);
      if (call) {
        call.shown.answer = { item, response: turn?.id };
        open.delete(answered);
        continue;
      }

      const awaited = awaitedKey(item);
      const shown: ShownItem = awaited ? { item, answer: null } : { item };
      if (awaited) open.set(awaited, { shown, seq });
      items.push(shown);
    }
    return { turn, is_deleted, is_aside, items, omitted };
  });

  for (const [key, { shown, seq }] of waiting) {
    shown.answer = await findAnswer(scope, elsewhere.where("seq", ">", seq), key);
  }
  return segments;
}

/** Returns the search key of the answer that an item waits for, or null if it needs none. */
function awaitedKey(item: Item): string | null {
  if (item.type === "mcp_approval_request") return searchKey(item.id);
  return isCall(item) && item.execution !== "server" ? callKeyOf(item) : null;
}

function isAnswer(item: Item): boolean {
  return item.type === "mcp_approval_response" || isCallOutput(item);
}

async function findAnswer(scope: Scope, later: ItemQuery, key: string) {
  const rows = await later
    .where("call_id", "=", key)
    .where("role", "!=", "inherited")
    .where(hasVisibleOwner)
    .select(["seq", "response", sql<number>`octet_length(body)`.as("bytes")])
    .orderBy("seq")
    .limit(CANDIDATES)
    .execute();

  for (const { seq, response, bytes } of rows) {
    scope.reserve?.(bytes);
    const row = selectItems(scope).select(["id", "body"]).where("seq", "=", seq);
    const item = parseTruncated(scope, await row.executeTakeFirstOrThrow());
    if (!isAnswer(item)) continue;
    const [turn] = await readTurns(scope, response === null ? [] : [{ seq: response }]);
    // An output sent with a failed or cancelled turn does not count, as it must be sent again.
    if (turn?.status !== "failed" && turn?.status !== "cancelled")
      return { item, response: turn?.id };
  }
  return null;
}
