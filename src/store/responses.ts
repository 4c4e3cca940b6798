import { type Selectable, sql } from "kysely";
import { notFound } from "../protocol/errors.ts";
import type { Page, PageQuery } from "../protocol/paging.ts";
import type { ResponseObject } from "../protocol/response.ts";
import type { FinishedTurn } from "../turn/store.ts";
import { touchConversation } from "./conversations.ts";
import { insertItems, toRows } from "./insert-items.ts";
import { loadEntries, loadPage, selectItems } from "./items.ts";
import { jsonOf, type LongJson } from "./long-json.ts";
import { precompiled, type Slot } from "./precompiled.ts";
import { modelKeyOf } from "./search-keys.ts";
import { selectInput, shareInput, UNSHARED } from "./shared-input.ts";
import type { Db, Scope, Tables } from "./tables.ts";

export function selectResponse({ db, tenant }: Scope, id: string) {
  return db
    .selectFrom("responses")
    .select("seq")
    .where((row) => row.and({ id, tenant, deleted: 0 }));
}

type NewResponse = Omit<Selectable<Tables["responses"]>, "seq" | "deleted" | "body"> & {
  body: string | LongJson;
};

const insertResponse = precompiled<NewResponse, unknown>((db, slot) => {
  const field = <Name extends keyof NewResponse>(name: Name) => slot((row) => row[name]);
  return db.insertInto("responses").values({
    tenant: field("tenant"),
    id: field("id"),
    created_at: field("created_at"),
    status: field("status"),
    model: field("model"),
    report: field("report"),
    body: sql<string>`${field("body")}`,
    parent: field("parent"),
    conversation: field("conversation"),
    conversation_mark: field("conversation_mark"),
    base: field("base"),
    input_digest: field("input_digest"),
  });
});

function selectVisible(db: Db, slot: Slot<{ id: string; tenant: string }>) {
  return db
    .selectFrom("responses")
    .select(["seq", "status"])
    .where(
      "id",
      "=",
      slot(({ id }) => id),
    )
    .where(
      "tenant",
      "=",
      slot(({ tenant }) => tenant),
    )
    .where("deleted", "=", 0);
}

export const findResponse = precompiled(selectVisible);

/** Its deletion then comes wholly before a new child, or sees that child and keeps its items. */
const holdParent = precompiled((db, slot: Parameters<typeof selectVisible>[1], { locksRows }) =>
  locksRows ? selectVisible(db, slot).forShare() : selectVisible(db, slot),
);

const NO_LINKS = { parent: null, conversation: null, conversation_mark: null };

export async function commitTurn(scope: Scope, turn: FinishedTurn): Promise<void> {
  const { id, created_at, previous_response_id, conversation: named } = turn.response;
  const links = await linksOf(scope, turn.response);
  const standsAlone = !previous_response_id && !named;
  const { shared, ...sharing } = standsAlone ? await shareInput(scope, turn.input) : UNSHARED;

  const columns = { tenant: scope.tenant, id, created_at, ...columnsOf(turn), ...sharing };
  await insertResponse(scope, Object.assign(columns, links ?? NO_LINKS));

  if (!links && !standsAlone) {
    await insertItems(scope, await toRows(turn.stored, "inherited"), {
      response: id,
      conversation: null,
    });
  }
  const conversation = joinsConversation(turn.response) ? (links?.conversation ?? null) : null;
  const input = await toRows(turn.input.slice(shared), "input");
  const own = [...input, ...(await toRows(turn.output, "output"))];
  await insertItems(scope, own, { response: id, conversation });
}

export function joinsConversation({ status }: Pick<ResponseObject, "status">): boolean {
  return status === "completed" || status === "incomplete";
}

export type Outcome = Pick<FinishedTurn, "response" | "report">;

function columnsOf({ response, report }: Outcome) {
  return {
    status: response.status,
    model: modelKeyOf(response),
    report: report ? JSON.stringify(report) : null,
    body: jsonOf({ ...response, output: [] }),
  };
}

export async function updateResponse({ db }: Scope, seq: number, outcome: Outcome) {
  const { body, ...rest } = columnsOf(outcome);
  await db
    .updateTable("responses")
    .set({ body: sql<string>`${body}`, ...rest })
    .where("seq", "=", seq)
    .execute();
}

/** Where a response's history lies. Undefined if it has none, or if that has just been deleted. */
async function linksOf(scope: Scope, { previous_response_id, conversation }: ResponseObject) {
  if (previous_response_id) {
    const [parent] = await holdParent(scope, { id: previous_response_id, tenant: scope.tenant });
    return parent && { ...NO_LINKS, parent: parent.seq };
  }

  const row = conversation && (await touchConversation(scope, conversation.id));
  if (!row) return undefined;
  const last = await selectItems(scope)
    .where("conversation", "=", row.seq)
    .select("seq")
    .orderBy("seq", "desc")
    .limit(1)
    .executeTakeFirst();
  return { parent: null, conversation: row.seq, conversation_mark: last?.seq ?? 0 };
}

export async function getResponse(scope: Scope, id: string): Promise<ResponseObject> {
  const row = await selectResponse(scope, id).select("body").executeTakeFirst();
  if (!row) throw notFound("Response", id);

  const response: ResponseObject = JSON.parse(row.body);
  const output = await loadEntries(
    selectItems(scope).where((item) => item.and({ response: row.seq, role: "output" })),
  );
  return { ...response, output: output.map(({ item }) => item) };
}

export async function listInputItems(scope: Scope, id: string, query: PageQuery): Promise<Page> {
  const row = await selectResponse(scope, id).select("base").executeTakeFirst();
  if (!row) throw notFound("Response", id);
  return loadPage(selectInput(scope, row), query);
}
