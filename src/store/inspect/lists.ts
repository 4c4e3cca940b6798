import { sql } from "kysely";
import type { ConversationRow, Listing, ListQuery, ResponseRow } from "../../protocol/console.ts";
import { textIn } from "../../protocol/content.ts";
import { type Item, isCallOutput, partsOf } from "../../protocol/items.ts";
import { type ItemQuery, selectItems } from "../items/items.ts";
import { selectInput } from "../responses/shared-input.ts";
import { searchKey } from "../sql/search-keys.ts";
import type { Scope } from "../sql/tables.ts";
import { PAGE_ROWS, seqOfCursor, toListing } from "./listing.ts";
import { bodyIfSmall, readTurns, summaryOf } from "./turns.ts";

const PREVIEW_LENGTH = 160;

/** How many of the latest responses are scanned to list the models for the console's filter. */
const MODEL_SAMPLE = 10_000;
const MAX_MODELS = 200;

function selectMatching({ db }: Scope, { status, model }: ListQuery) {
  // The planner uses the partial indexes only if this is a literal, as it is in those indexes.
  let query = db.selectFrom("responses").where("responses.deleted", "=", sql.lit(0));
  if (status !== undefined) query = query.where("status", "=", status);
  return model === undefined ? query : query.where("model", "=", searchKey(model));
}

function selectNewest(scope: Scope, query: ListQuery) {
  return selectMatching(scope, query).where("tenant", "=", scope.tenant).orderBy("seq", "desc");
}

export async function listResponses(scope: Scope, query: ListQuery): Promise<Listing<ResponseRow>> {
  const page = await selectNewest(scope, query)
    .select("seq")
    .where("seq", "<", await seqOfCursor(scope, "responses", query.before))
    .limit(PAGE_ROWS + 1)
    .execute();

  const rows: ResponseRow[] = [];
  for (const turn of await readTurns(scope, page)) {
    const lastOf = (base: number | null) =>
      previewOf(selectInput(scope, { seq: turn.seq, base }).orderBy("seq", "desc"));
    // A repeated request has no input of its own, so its preview comes from its base.
    const preview = (await lastOf(null)) || (turn.base === null ? "" : await lastOf(turn.base));
    rows.unshift({ ...summaryOf(turn), preview });
  }
  return toListing(rows);
}

export async function listModels(scope: Scope): Promise<string[]> {
  const rows = await scope.db
    .selectFrom(selectNewest(scope, {}).select("model").limit(MODEL_SAMPLE).as("latest"))
    .select("model")
    .distinct()
    .orderBy("model")
    .limit(MAX_MODELS)
    .execute();
  return rows.flatMap(({ model }) => model ?? []);
}

export async function listConversations(scope: Scope, query: ListQuery) {
  const hasTurn = selectMatching(scope, query)
    .select("responses.conversation")
    .whereRef("responses.conversation", "=", sql.ref("conversations.seq"));

  const page = await scope.db
    .selectFrom("conversations")
    .select(["seq", "id", "created_at", "updated_at"])
    .where("tenant", "=", scope.tenant)
    .where("deleted", "=", 0)
    .where("seq", "<", await seqOfCursor(scope, "conversations", query.before))
    .$if((query.status ?? query.model) !== undefined, (all) =>
      all.where(({ exists }) => exists(hasTurn)),
    )
    .orderBy("seq", "desc")
    .limit(PAGE_ROWS + 1)
    .execute();

  const rows: ConversationRow[] = [];
  for (const { seq, ...row } of page) {
    const latest = await selectMatching(scope, {})
      .select(["status", "model"])
      .where("conversation", "=", seq)
      .orderBy("seq", "desc")
      .limit(1)
      .executeTakeFirst();
    const items = selectItems(scope).where("conversation", "=", seq).orderBy("seq");
    rows.push({
      ...row,
      preview: await previewOf(items),
      latest: latest && { status: latest.status, model: latest.model ?? "" },
    });
  }
  return toListing(rows);
}

async function previewOf(items: ItemQuery): Promise<string> {
  const row = await items.select(bodyIfSmall).limit(1).executeTakeFirst();
  if (!row) return "";
  return row.body === null ? "(a large item)" : previewText(JSON.parse(row.body));
}

function previewText(item: Item): string {
  if (item.type === "message") return textIn(item.content).slice(0, PREVIEW_LENGTH);
  if (!isCallOutput(item)) return item.type;
  return `Tool output: ${textIn(partsOf(item)).slice(0, PREVIEW_LENGTH)}`;
}
