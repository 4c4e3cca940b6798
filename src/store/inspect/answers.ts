import type { Segment, ShownItem } from "../../protocol/console.ts";
import { type Item, isCall, isCallOutput } from "../../protocol/items.ts";
import { hasVisibleOwner, type ItemQuery } from "../items.ts";
import { callKeyOf, searchKey } from "../search-keys.ts";
import type { Scope } from "../tables.ts";
import { type Draft, parseShortened } from "./item-budget.ts";
import { readTurns } from "./turns.ts";

/** A client that replays its history sends the call again, and its output soon after. */
const CANDIDATES = 16;

interface Waiting {
  shown: ShownItem;
  seq: number;
}

/** Moves each answer beside its call. One that is not on the page is looked for `elsewhere`. */
export async function withAnswers(scope: Scope, drafts: Draft[], elsewhere: ItemQuery) {
  const waiting = new Map<string, Waiting>();

  const segments = drafts.map(({ rows, turn, is_deleted, is_aside, omitted }): Segment => {
    // What a turn said without joining its conversation answers nothing in it.
    const open = is_aside ? new Map<string, Waiting>() : waiting;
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

      const asked = keyAskedBy(item);
      const shown: ShownItem = asked ? { item, answer: null } : { item };
      if (asked) open.set(asked, { shown, seq });
      items.push(shown);
    }
    return { turn, is_deleted, is_aside, items, omitted };
  });

  for (const [key, { shown, seq }] of waiting) {
    shown.answer = await findAnswer(scope, elsewhere.where("seq", ">", seq), key);
  }
  return segments;
}

function keyAskedBy(item: Item): string | null {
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
    .select(["response", "body"])
    .orderBy("seq")
    .limit(CANDIDATES)
    .execute();

  for (const { response, body } of rows) {
    const item = parseShortened(body);
    if (!isAnswer(item)) continue;
    const [turn] = await readTurns(scope, response === null ? [] : [{ seq: response }]);
    // What a failed turn brought has to be sent again.
    if (turn?.status !== "failed" && turn?.status !== "cancelled")
      return { item, response: turn?.id };
  }
  return null;
}
