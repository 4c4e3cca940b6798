import { ApiError, notFound, quote } from "../protocol/errors.ts";
import type { Page, PageQuery } from "../protocol/paging.ts";
import { isRunning, type ResponseObject } from "../protocol/response.ts";
import type { Entry } from "../turn/entry.ts";
import type { FinishedTurn } from "../turn/store.ts";
import { eraseConversationIfUnused, touchConversation } from "./conversations.ts";
import {
  insertItems,
  loadEntries,
  loadHistory,
  loadPage,
  releaseItems,
  selectItems,
} from "./items.ts";
import { modelKeyOf } from "./search-keys.ts";
import type { ItemRole, Scope } from "./tables.ts";

export function selectResponse({ db, tenant }: Scope, id: string) {
  return db
    .selectFrom("responses")
    .select("seq")
    .where((row) => row.and({ id, tenant, deleted: 0 }));
}

function selectOwnItems(scope: Scope, response: number, role: ItemRole) {
  return selectItems(scope).where((row) => row.and({ response, role }));
}

export async function commitTurn(scope: Scope, turn: FinishedTurn): Promise<void> {
  await insertTurn(scope, turn);
}

/** Returns the response's `seq`. */
export async function insertTurn(scope: Scope, turn: FinishedTurn): Promise<number> {
  const { id, created_at } = turn.response;
  const links = await linksOf(scope, turn.response);

  const { seq: response } = await scope.db
    .insertInto("responses")
    .values({ tenant: scope.tenant, id, created_at, ...columnsOf(turn), ...links })
    .returning("seq")
    .executeTakeFirstOrThrow();

  if (!links) {
    await insertItems(scope, turn.stored, { response, conversation: null, role: "inherited" });
  }
  const conversation = joinsConversation(turn.response) ? (links?.conversation ?? null) : null;
  await insertItems(scope, turn.input, { response, conversation, role: "input" });
  await insertItems(scope, turn.output, { response, conversation, role: "output" });
  return response;
}

export function joinsConversation({ status }: ResponseObject): boolean {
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
    const parent = await selectResponse(scope, previous_response_id).executeTakeFirst();
    return parent && { parent: parent.seq, conversation: null };
  }

  const row = conversation && (await touchConversation(scope, conversation.id));
  if (!row) return undefined;
  const last = await selectItems(scope)
    .where("conversation", "=", row.seq)
    .select("seq")
    .orderBy("seq", "desc")
    .limit(1)
    .executeTakeFirst();
  return { conversation: row.seq, conversation_mark: last?.seq ?? 0 };
}

export async function getResponse(scope: Scope, id: string): Promise<ResponseObject> {
  const row = await selectResponse(scope, id).select("body").executeTakeFirst();
  if (!row) throw notFound("Response", id);

  const response: ResponseObject = JSON.parse(row.body);
  const output = await loadEntries(selectOwnItems(scope, row.seq, "output"));
  return { ...response, output: output.map(({ item }) => item) };
}

export async function listInputItems(scope: Scope, id: string, query: PageQuery): Promise<Page> {
  const row = await selectResponse(scope, id).executeTakeFirst();
  if (!row) throw notFound("Response", id);
  return loadPage(selectOwnItems(scope, row.seq, "input"), query);
}

export async function loadChain(
  scope: Scope,
  id: string,
  maxBytes: number,
): Promise<Entry[] | undefined> {
  const last = await selectResponse(scope, id).select("status").executeTakeFirst();
  if (!last) return undefined;
  if (isRunning(last.status)) {
    throw new ApiError(
      "invalidValue",
      `Response ${quote(id)} is still running. Wait until it has ended, or cancel it.`,
      { param: "previous_response_id" },
    );
  }

  const columns = ["r.seq", "r.parent", "r.conversation", "r.conversation_mark"] as const;
  const members = scope.db
    .withRecursive("chain", (db) =>
      db
        .selectFrom("responses as r")
        .select(columns)
        .where("r.seq", "=", last.seq)
        .unionAll(
          db
            .selectFrom("chain")
            .innerJoin("responses as r", "r.seq", "chain.parent")
            .select(columns),
        ),
    )
    .selectFrom("chain")
    .crossJoin("items")
    .select("items.seq")
    .whereRef("items.response", "=", "chain.seq")
    .unionAll(({ selectFrom }) => {
      // A chain may start inside a conversation, and then includes what that held at the time.
      // Asked apart, since a planner would expect a conversation's items for every link.
      const start = selectFrom("chain").where("chain.parent", "is", null);
      return selectFrom("items")
        .select("items.seq")
        .where("items.conversation", "=", start.select("chain.conversation"))
        .where("items.seq", "<=", start.select("chain.conversation_mark"));
    });
  return loadHistory(selectItems(scope).where("seq", "in", members), maxBytes);
}

export async function deleteResponse(scope: Scope, id: string): Promise<void> {
  const row = await selectResponse(scope, id).executeTakeFirst();
  if (!row) throw notFound("Response", id);

  // The run goes first: that waits for a write in flight, and keeps out all later ones.
  await scope.db.deleteFrom("runs").where("response", "=", row.seq).execute();
  await scope.db.deleteFrom("journal").where("response", "=", row.seq).execute();
  await scope.db
    .updateTable("responses")
    .set({ deleted: 1, model: null, report: null, body: "{}" })
    .where("seq", "=", row.seq)
    .execute();
  await scope.db.deleteFrom("traces").where("id", "=", id).execute();

  let next: number | null = row.seq;
  while (next !== null) next = await eraseIfUnused(scope, next);
}

/** Erases a deleted response that has no children. Returns its parent, which may now be unused. */
async function eraseIfUnused(scope: Scope, seq: number): Promise<number | null> {
  const { db } = scope;
  const unused = await db
    .selectFrom("responses")
    .select(["parent", "conversation"])
    .where((row) => row.and({ seq, deleted: 1 }))
    .where(({ not, exists }) =>
      not(exists(db.selectFrom("responses").select("seq").where("parent", "=", seq))),
    )
    .executeTakeFirst();
  if (!unused) return null;

  await releaseItems(scope, "response", seq);
  await db.deleteFrom("responses").where("seq", "=", seq).execute();
  if (unused.conversation !== null) await eraseConversationIfUnused(scope, unused.conversation);
  return unused.parent;
}
