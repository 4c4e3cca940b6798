import { type Selectable, sql } from "kysely";
import { ApiError, notFound, quote } from "../protocol/errors.ts";
import type { Page, PageQuery } from "../protocol/paging.ts";
import { isRunning, type ResponseObject } from "../protocol/response.ts";
import type { Entry } from "../turn/entry.ts";
import type { FinishedTurn } from "../turn/store.ts";
import { touchConversation } from "./conversations.ts";
import { insertItems, toRows } from "./insert-items.ts";
import { loadEntries, loadHistory, loadPage, selectItems } from "./items.ts";
import { precompiled, type Slot } from "./precompiled.ts";
import { modelKeyOf } from "./search-keys.ts";
import { selectInput, shareInput, UNSHARED } from "./shared-input.ts";
import type { Scope, Tables } from "./tables.ts";

export function selectResponse({ db, tenant }: Scope, id: string) {
  return db
    .selectFrom("responses")
    .select("seq")
    .where((row) => row.and({ id, tenant, deleted: 0 }));
}

type NewResponse = Omit<Selectable<Tables["responses"]>, "seq" | "deleted">;

const insertResponse = precompiled<NewResponse, unknown>((db, slot) => {
  const field = <Name extends keyof NewResponse>(name: Name) => slot((row) => row[name]);
  return db.insertInto("responses").values({
    tenant: field("tenant"),
    id: field("id"),
    created_at: field("created_at"),
    status: field("status"),
    model: field("model"),
    report: field("report"),
    body: field("body"),
    parent: field("parent"),
    conversation: field("conversation"),
    conversation_mark: field("conversation_mark"),
    base: field("base"),
    input_digest: field("input_digest"),
  });
});

const findResponse = precompiled((db, slot: Slot<{ id: string; tenant: string }>) =>
  db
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
    .where("deleted", "=", 0),
);

const NO_LINKS = { parent: null, conversation: null, conversation_mark: null };

export async function commitTurn(scope: Scope, turn: FinishedTurn): Promise<void> {
  const { id, created_at, previous_response_id, conversation: named } = turn.response;
  const links = await linksOf(scope, turn.response);
  const input = await toRows(turn.input, "input");
  const standsAlone = !previous_response_id && !named;
  const { shared, ...sharing } = standsAlone
    ? await shareInput(scope, turn.input, input)
    : UNSHARED;

  const columns = { tenant: scope.tenant, id, created_at, ...columnsOf(turn), ...sharing };
  await insertResponse(scope, Object.assign(columns, links ?? NO_LINKS));

  if (!links && !standsAlone) {
    await insertItems(scope, await toRows(turn.stored, "inherited"), {
      response: id,
      conversation: null,
    });
  }
  const conversation = joinsConversation(turn.response) ? (links?.conversation ?? null) : null;
  const own = [...input.slice(shared), ...(await toRows(turn.output, "output"))];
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
    body: JSON.stringify({ ...response, output: [] }),
  };
}

export async function updateResponse({ db }: Scope, seq: number, outcome: Outcome) {
  await db.updateTable("responses").set(columnsOf(outcome)).where("seq", "=", seq).execute();
}

/** Where a response's history lies. Undefined if it has none, or if that has just been deleted. */
async function linksOf(scope: Scope, { previous_response_id, conversation }: ResponseObject) {
  if (previous_response_id) {
    const [parent] = await findResponse(scope, { id: previous_response_id, tenant: scope.tenant });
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

export async function loadChain(
  scope: Scope,
  id: string,
  maxBytes: number,
): Promise<Entry[] | undefined> {
  const [last] = await findResponse(scope, { id, tenant: scope.tenant });
  if (!last) return undefined;
  if (isRunning(last.status)) {
    throw new ApiError(
      "invalidValue",
      `Response ${quote(id)} is still running. Wait until it has ended, or cancel it.`,
      { param: "previous_response_id" },
    );
  }

  // A chain goes from parent to parent, and then from base to base, of which only the input counts.
  const columns = ["r.seq", "r.parent", "r.base", "r.conversation", "r.conversation_mark"] as const;
  const members = scope.db
    .withRecursive("chain", (db) =>
      db
        .selectFrom("responses as r")
        .select(columns)
        .select(sql<number | null>`cast(null as bigint)`.as("as_base"))
        .where("r.seq", "=", last.seq)
        .unionAll(
          db
            .selectFrom("chain")
            .innerJoin("responses as r", (join) =>
              join.on("r.seq", "=", sql<number>`coalesce(chain.parent, chain.base)`),
            )
            .select(columns)
            .select("chain.base as as_base"),
        ),
    )
    .selectFrom("chain")
    .crossJoin("items")
    .select("items.seq")
    .whereRef("items.response", "=", "chain.seq")
    .where((row) => row("chain.as_base", "is", null).or("items.role", "=", "input"))
    .unionAll(({ selectFrom }) => {
      // A chain may start inside a conversation, and then includes what that held at the time.
      // Asked apart, since a planner would expect a conversation's items for every link.
      const start = selectFrom("chain").where("chain.conversation", "is not", null);
      return selectFrom("items")
        .select("items.seq")
        .where("items.conversation", "=", start.select("chain.conversation"))
        .where("items.seq", "<=", start.select("chain.conversation_mark"));
    });
  return loadHistory(selectItems(scope).where("seq", "in", members), maxBytes);
}
