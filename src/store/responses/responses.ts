import { type Selectable, sql } from "kysely";
import { type LongJson, toJsonColumn } from "../../base/long-json.ts";
import { notFound } from "../../protocol/errors.ts";
import type { ResponseObject } from "../../protocol/response.ts";
import type { FinishedTurn } from "../../turn/store.ts";
import {
  eraseConversationIfUnused,
  type RevisionChange,
  touchConversation,
} from "../conversations.ts";
import { insertItems, toRows } from "../items/insert-items.ts";
import { type ItemQuery, releaseItems, selectItems } from "../items/items.ts";
import { type Bind, precompiled } from "../sql/precompiled.ts";
import { modelKeyOf } from "../sql/search-keys.ts";
import type { Scope, Tables } from "../sql/tables.ts";
import { shareInput, UNSHARED } from "./shared-input.ts";

export function selectResponse({ db, tenant }: Scope, id: string) {
  return db
    .selectFrom("responses")
    .select("seq")
    .where((row) => row.and({ id, tenant, deleted: 0 }));
}

type NewResponse = Omit<
  Selectable<Tables["responses"]>,
  "seq" | "deleted" | "body" | "conversation_mark"
> & { body: string | LongJson };

const insertResponse = insertOf(false);
const insertInConversation = insertOf(true);

function insertOf(isInConversation: boolean) {
  return precompiled<NewResponse, unknown>((db, bind) => {
    const field = <Name extends keyof NewResponse>(name: Name) => bind((row) => row[name]);
    const lastItem = db
      .selectFrom("items")
      .select("seq")
      .where("conversation", "=", field("conversation"))
      .orderBy("seq", "desc")
      .limit(1);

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
      conversation_mark: isInConversation ? sql<number>`coalesce(${lastItem}, 0)` : null,
      base: field("base"),
      input_digest: field("input_digest"),
      request_digest: field("request_digest"),
      idempotency_key: field("idempotency_key"),
    });
  });
}

/**
 * Locks the parent FOR SHARE, so that a concurrent delete cannot erase items that this turn needs.
 */
const lockParent = precompiled((db, bind: Bind<{ id: string; tenant: string }>, { locksRows }) => {
  const [id, tenant] = [bind((parent) => parent.id), bind((parent) => parent.tenant)];
  const parent = db
    .selectFrom("responses")
    .select("seq")
    .where("id", "=", id)
    .where("tenant", "=", tenant)
    .where("deleted", "=", 0);
  return locksRows ? parent.forShare() : parent;
});

/** Returns how the revision of the turn's conversation has changed, if it has one. */
export async function commitTurn(
  scope: Scope,
  turn: FinishedTurn,
): Promise<RevisionChange | undefined> {
  const { id, created_at, previous_response_id, conversation: named } = turn.response;
  const links = await lockHistory(scope, turn.response);
  const standsAlone = !previous_response_id && !named;
  const { shared, ...sharing } = standsAlone ? await shareInput(scope, turn.input) : UNSHARED;

  const columns = {
    tenant: scope.tenant,
    id,
    created_at,
    parent: links?.parent ?? null,
    conversation: links?.conversation ?? null,
    request_digest: turn.fingerprint?.body ?? null,
    idempotency_key: turn.fingerprint?.key ?? null,
    ...columnsOf(turn),
    ...sharing,
  };
  await (columns.conversation === null ? insertResponse : insertInConversation)(scope, columns);

  // The history was deleted during the turn, so the response keeps its own copy of it.
  if (!links && !standsAlone) {
    await insertItems(scope, await toRows(turn.stored, "inherited"), {
      response: id,
      conversation: null,
    });
  }
  const conversation = joinsConversation(turn.response) ? columns.conversation : null;
  const input = await toRows(turn.input.slice(shared), "input");
  const own = [...input, ...(await toRows(turn.output, "output"))];
  await insertItems(scope, own, { response: id, conversation });
  return links?.revision;
}

export function joinsConversation({ status }: Pick<ResponseObject, "status">): boolean {
  return status === "completed" || status === "incomplete";
}

export type ResponseUpdate = Pick<FinishedTurn, "response" | "report">;

function columnsOf({ response, report }: ResponseUpdate) {
  return {
    status: response.status,
    model: modelKeyOf(response),
    report: report ? JSON.stringify(report) : null,
    body: toJsonColumn({ ...response, output: [] }),
  };
}

export async function updateResponse({ db }: Scope, seq: number, update: ResponseUpdate) {
  const { body, ...rest } = columnsOf(update);
  await db
    .updateTable("responses")
    .set({ body: sql<string>`${body}`, ...rest })
    .where("seq", "=", seq)
    .execute();
}

/**
 * Locks and returns the parent or conversation that holds a response's history. Returns undefined
 * if there is none, or if it has just been deleted.
 */
async function lockHistory(scope: Scope, { previous_response_id, conversation }: ResponseObject) {
  if (previous_response_id) {
    const [parent] = await lockParent(scope, { id: previous_response_id, tenant: scope.tenant });
    return parent && { parent: parent.seq };
  }

  const row = conversation && (await touchConversation(scope, conversation.id));
  return row ? { conversation: row.seq, revision: row.revision } : undefined;
}

export function selectOutput(scope: Scope, response: number): ItemQuery {
  return selectItems(scope).where((item) => item.and({ response, role: "output" }));
}

/** Reads a response inside a transaction that changes it. A client's read is `readResponse`. */
export async function getResponse(scope: Scope, id: string): Promise<ResponseObject> {
  const row = await selectResponse(scope, id).select(["status", "body"]).executeTakeFirst();
  if (!row) throw notFound("Response", id);

  const response: ResponseObject = JSON.parse(row.body);
  const output = await selectOutput(scope, row.seq).select("body").orderBy("seq").execute();
  return { ...response, status: row.status, output: output.map(({ body }) => JSON.parse(body)) };
}

/** The values that blank a deleted response's row, which stays while others build on it. */
const TOMBSTONE = {
  deleted: 1,
  model: null,
  report: null,
  input_digest: null,
  request_digest: null,
  idempotency_key: null,
  body: "{}",
} as const;

export async function deleteResponse(scope: Scope, id: string): Promise<void> {
  const { db } = scope;
  const row = await selectResponse(scope, id).executeTakeFirst();
  if (!row) throw notFound("Response", id);

  // Delete the run first. That waits for a journal write in flight, and stops all later ones.
  await db.deleteFrom("runs").where("response", "=", row.seq).execute();
  await db.deleteFrom("journal").where("response", "=", row.seq).execute();
  await db.updateTable("responses").set(TOMBSTONE).where("seq", "=", row.seq).execute();
  await db.deleteFrom("traces").where("id", "=", id).execute();

  let next: number | null = row.seq;
  while (next !== null) next = await eraseIfUnused(scope, next);
}

/**
 * Erases a deleted response unless another builds on it. Returns the `seq` of its parent or base,
 * which may now be unused too.
 */
async function eraseIfUnused(scope: Scope, seq: number): Promise<number | null> {
  const { db } = scope;
  const builtOn = (link: "parent" | "base") =>
    db.selectFrom("responses").select("seq").where(link, "=", seq).limit(1);

  const unused = await db
    .selectFrom("responses")
    .select(["parent", "base", "conversation", builtOn("base").as("sharer")])
    .where((row) => row.and({ seq, deleted: 1 }))
    .where(({ not, exists }) => not(exists(builtOn("parent"))))
    .executeTakeFirst();
  if (!unused) return null;

  if (unused.sharer !== null) {
    // Another response shares the input, so only the output can be erased.
    await db
      .deleteFrom("items")
      .where((row) => row.and({ response: seq, role: "output" }))
      .execute();
    return null;
  }

  await releaseItems(scope, "response", seq);
  await db.deleteFrom("responses").where("seq", "=", seq).execute();
  if (unused.conversation !== null) await eraseConversationIfUnused(scope, unused.conversation);
  return unused.parent ?? unused.base;
}
