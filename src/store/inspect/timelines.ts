import type { Timeline } from "../../protocol/console.ts";
import { notFound } from "../../protocol/errors.ts";
import { requireConversation } from "../conversations.ts";
import { selectItems } from "../items.ts";
import { selectResponse } from "../responses.ts";
import { selectInput } from "../shared-input.ts";
import type { Scope } from "../tables.ts";
import { withAnswers } from "./answers.ts";
import { type Draft, ItemBudget } from "./item-budget.ts";
import { describeTurn, readTurns, type StoredTurn } from "./turns.ts";

const THREAD = { turns: 20, items: 1000, deletedTurns: 1000 };
const CONVERSATION = { items: 200, asides: 20 };

export async function showThread(scope: Scope, id: string): Promise<Timeline> {
  const last = await selectResponse(scope, id).executeTakeFirst();
  if (!last) throw notFound("Response", id);

  const budget = new ItemBudget(THREAD.items);
  const drafts: Draft[] = [];
  let earlier: string | null = null;
  let seq: number | null = last.seq;

  for (let steps = 0; seq !== null && steps < THREAD.deletedTurns; steps++) {
    const [turn] = await readTurns(scope, [{ seq }]);
    if (turn && (drafts.length >= THREAD.turns || budget.isSpent)) {
      earlier = turn.id;
      break;
    }
    if (turn) drafts.unshift(await wholeTurn(scope, turn, budget));
    else if (!drafts[0]?.is_deleted) drafts.unshift({ is_deleted: true, rows: [], omitted: 0 });
    seq = await parentOf(scope, seq);
  }
  return { segments: await withAnswers(scope, drafts, selectItems(scope)), earlier };
}

async function parentOf({ db }: Scope, seq: number): Promise<number | null> {
  const query = db.selectFrom("responses").select("parent").where("seq", "=", seq);
  return (await query.executeTakeFirstOrThrow()).parent;
}

async function wholeTurn(scope: Scope, turn: StoredTurn, budget: ItemBudget): Promise<Draft> {
  const output = selectItems(scope).where((row) => row.and({ response: turn.seq, role: "output" }));
  const draft: Draft = { turn: await describeTurn(scope, turn), rows: [], omitted: 0 };

  for (const items of [output, selectInput(scope, turn)]) {
    const rows = await budget.takeLast(items);
    const { count } = await items
      .select(({ fn }) => fn.countAll().as("count"))
      .executeTakeFirstOrThrow();
    draft.rows.unshift(...rows);
    draft.omitted += Number(count) - rows.length;
  }
  return draft;
}

export async function showConversation(scope: Scope, id: string, beforeItem?: string) {
  const { seq: conversation } = await requireConversation(scope, id);
  const all = selectItems(scope).where("conversation", "=", conversation);

  let end = Number.MAX_SAFE_INTEGER;
  if (beforeItem !== undefined) {
    const cursor = await all.where("id", "=", beforeItem).select("seq").executeTakeFirst();
    if (!cursor) throw notFound("Item", beforeItem, "before");
    end = cursor.seq;
  }

  const rows = await new ItemBudget(CONVERSATION.items).takeLast(all.where("seq", "<", end));
  const [first] = rows;
  const older = all.where("seq", "<", first?.seq ?? 0).select("seq");
  const hasEarlier = (await older.limit(1).executeTakeFirst()) !== undefined;
  const asides = await readAsides(scope, conversation, hasEarlier ? (first?.seq ?? 0) : 0, end);

  const drafts: Draft[] = [];
  for (const row of rows) {
    while (asides[0] && asides[0].mark < row.seq) drafts.push(...asides.splice(0, 1));
    const current = drafts.at(-1);
    if (current?.rows[0]?.response === row.response && !current.is_aside) {
      current.rows.push(row);
      continue;
    }
    const [turn] = await readTurns(scope, row.response === null ? [] : [{ seq: row.response }]);
    drafts.push({ turn: turn && (await describeTurn(scope, turn)), rows: [row], omitted: 0 });
  }

  const segments = await withAnswers(scope, [...drafts, ...asides], all);
  return { segments, earlier: hasEarlier && first ? first.item.id : null } satisfies Timeline;
}

/** The turns that added nothing to a conversation, each with the item that was then its last. */
async function readAsides(scope: Scope, conversation: number, start: number, end: number) {
  const found = await scope.db
    .selectFrom("responses")
    .select(["seq", "conversation_mark"])
    .where((row) => row.and({ conversation, deleted: 0 }))
    .where("status", "not in", ["completed", "incomplete"])
    .where("conversation_mark", ">=", start)
    .where("conversation_mark", "<", end)
    .orderBy("seq", "desc")
    .limit(CONVERSATION.asides)
    .execute();

  const budget = new ItemBudget(CONVERSATION.items);
  const asides: (Draft & { mark: number })[] = [];
  for (const row of found) {
    for (const turn of await readTurns(scope, [row])) {
      const draft = await wholeTurn(scope, turn, budget);
      asides.unshift({ ...draft, is_aside: true, mark: row.conversation_mark ?? 0 });
    }
  }
  return asides;
}
