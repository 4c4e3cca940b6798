import type { ConversationPlace, Timeline } from "../../protocol/console.ts";
import { notFound } from "../../protocol/errors.ts";
import { requireConversation } from "../conversations.ts";
import { hasVisibleOwner, type ItemQuery, selectItems } from "../items/items.ts";
import { joinsConversation, selectResponse } from "../responses/responses.ts";
import { selectInput } from "../responses/shared-input.ts";
import { searchKey } from "../sql/search-keys.ts";
import type { Scope } from "../sql/tables.ts";
import { withAnswers } from "./call-outputs.ts";
import { ItemBudget, type LoadedItem, type SegmentDraft } from "./item-budget.ts";
import { describeTurn, readTurns, type StoredTurn } from "./turns.ts";

const THREAD = { turns: 20, items: 1000, deletedTurns: 1000, itemsBefore: 40 };
const CONVERSATION = { items: 200, asides: 20 };

/** A turn that did not join its conversation. It is shown after the item whose `seq` is `mark`. */
type AsideDraft = SegmentDraft & { mark: number };

export async function showThread(scope: Scope, id: string): Promise<Timeline> {
  const last = await selectResponse(scope, id).executeTakeFirst();
  if (!last) throw notFound("Response", id);

  const budget = new ItemBudget(THREAD.items);
  const drafts: SegmentDraft[] = [];
  let earlier: string | null = null;
  let seq: number | null = last.seq;
  let elsewhere = selectItems(scope);

  for (let steps = 0; seq !== null && steps < THREAD.deletedTurns; steps++) {
    const [turn] = await readTurns(scope, [{ seq }]);
    if (turn && (drafts.length >= THREAD.turns || budget.isExhausted)) {
      earlier = turn.id;
      break;
    }
    if (turn) drafts.unshift(await wholeTurn(scope, turn, budget));
    else if (!drafts[0]?.is_deleted) drafts.unshift({ is_deleted: true, rows: [], omitted: 0 });

    const { parent, conversation, conversation_mark } = await linksOf(scope, seq);
    if (conversation !== null && turn) {
      const items = selectItems(scope).where("conversation", "=", conversation);
      // The outputs of this turn's calls can only arrive in the conversation's later turns.
      if (drafts.length === 1) elsewhere = items;
      const before = items.where("seq", "<=", conversation_mark ?? 0).where(hasVisibleOwner);
      const rows = await new ItemBudget(THREAD.itemsBefore).takeLast(scope, before);
      drafts.unshift(...(await byTurn(scope, rows)));
    }
    seq = parent;
  }
  return { segments: await withAnswers(scope, drafts, elsewhere), earlier };
}

function linksOf({ db }: Scope, seq: number) {
  return db
    .selectFrom("responses")
    .select(["parent", "conversation", "conversation_mark"])
    .where("seq", "=", seq)
    .executeTakeFirstOrThrow();
}

async function wholeTurn(
  scope: Scope,
  turn: StoredTurn,
  budget: ItemBudget,
): Promise<SegmentDraft> {
  const output = selectItems(scope).where((row) => row.and({ response: turn.seq, role: "output" }));
  const described = await describeTurn(scope, turn);
  const is_aside = described.conversation !== undefined && !joinsConversation(turn);
  const draft: SegmentDraft = { turn: described, is_aside, rows: [], omitted: 0 };

  for (const items of [output, selectInput(scope, turn)]) {
    const rows = await budget.takeLast(scope, items);
    const { count } = await items
      .select(({ fn }) => fn.countAll().as("count"))
      .executeTakeFirstOrThrow();
    draft.rows.unshift(...rows);
    draft.omitted += Number(count) - rows.length;
  }
  return draft;
}

export async function showConversation(scope: Scope, id: string, place: ConversationPlace) {
  const { seq: conversation } = await requireConversation(scope, id);
  const all = selectItems(scope).where("conversation", "=", conversation);
  const end = await endOfPage(all, place);

  const rows = await new ItemBudget(CONVERSATION.items).takeLast(scope, all.where("seq", "<", end));
  const [first] = rows;
  const older = all.where("seq", "<", first?.seq ?? 0).select("seq");
  const hasEarlier = (await older.limit(1).executeTakeFirst()) !== undefined;
  const asides = await readAsides(scope, conversation, hasEarlier ? (first?.seq ?? 0) : 0, end);

  const segments = await withAnswers(scope, await byTurn(scope, rows, asides), all);
  const isLatest = end === Number.MAX_SAFE_INTEGER;
  return { segments, earlier: hasEarlier && first ? first.item.id : null, has_later: !isLatest };
}

/** Returns the `seq` before which a page ends, placing a marked item in the middle of the page. */
async function endOfPage(items: ItemQuery, { before, mark }: ConversationPlace): Promise<number> {
  const seqOf = async (column: "id" | "call_id", key: string) =>
    (await items.where(column, "=", key).select("seq").limit(1).executeTakeFirst())?.seq;

  if (before !== undefined) {
    const seq = await seqOf("id", before);
    if (seq === undefined) throw notFound("Item", before, "before");
    return seq;
  }

  const marked = mark && ((await seqOf("call_id", searchKey(mark))) ?? (await seqOf("id", mark)));
  if (!marked) return Number.MAX_SAFE_INTEGER;
  const later = items.where("seq", ">", marked).select("seq").orderBy("seq");
  const next = await later
    .limit(1)
    .offset(CONVERSATION.items / 2)
    .executeTakeFirst();
  return next?.seq ?? Number.MAX_SAFE_INTEGER;
}

/** Groups a conversation's items by turn, and inserts `asides` at their marks. */
async function byTurn(
  scope: Scope,
  rows: LoadedItem[],
  asides: AsideDraft[] = [],
): Promise<SegmentDraft[]> {
  const drafts: SegmentDraft[] = [];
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
  return [...drafts, ...asides];
}

/**
 * Reads the turns that added nothing to a conversation, such as failed ones, between two `seq`s.
 */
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
  const asides: AsideDraft[] = [];
  for (const row of found) {
    for (const turn of await readTurns(scope, [row])) {
      const draft = await wholeTurn(scope, turn, budget);
      asides.unshift({ ...draft, is_aside: true, mark: row.conversation_mark ?? 0 });
    }
  }
  return asides;
}
