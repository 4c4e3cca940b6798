import { sql } from "kysely";
import { lastSequence } from "../../turn/packed-events.ts";
import type { JournalAppend, OpenRun } from "../../turn/run-store.ts";
import { insertEvents } from "./journal.ts";
import { jsonRows, numberAt, type SharedScope, textAt } from "./json-rows.ts";

/** The server process of this transaction's connection. Only PostgreSQL has one. */
export function ownBackend({ database }: SharedScope) {
  return database.locksRows ? sql<number>`pg_backend_pid()` : null;
}

function signOfLife(scope: SharedScope) {
  return { beats: sql<number>`beats + 1`, backend: ownBackend(scope) };
}

export async function listRuns({ db, database }: SharedScope): Promise<OpenRun[]> {
  const connected = database.locksRows
    ? sql<boolean | null>`backend in (select pid from pg_catalog.pg_stat_activity)`
    : sql<null>`null`;
  const rows = await db
    .selectFrom("runs")
    .select(["tenant", "id", "beats", connected.as("isConnected")])
    .execute();
  return rows.map((row) => ({ ...row, isConnected: row.isConnected === true }));
}

function selectRuns(scope: SharedScope, ids: string[]) {
  const given = jsonRows(
    scope,
    ids.map((id) => [id]),
  );
  return scope.db
    .selectFrom("runs")
    .where("id", "in", sql<string>`(select ${textAt(0)} from ${given})`);
}

/** Skipping locked rows keeps one run from delaying the others, and rules out a deadlock. */
function lockFreeRuns(scope: SharedScope, ids: string[]) {
  const runs = selectRuns(scope, ids);
  return scope.database.locksRows ? runs.forUpdate().skipLocked() : runs;
}

export async function findOpenRuns(scope: SharedScope, ids: string[]): Promise<string[]> {
  return (await selectRuns(scope, ids).select("id").execute()).map(({ id }) => id);
}

export async function renewRuns(scope: SharedScope, ids: string[]): Promise<void> {
  await scope.db
    .updateTable("runs")
    .set(signOfLife(scope))
    .where("seq", "in", lockFreeRuns(scope, ids).select("seq"))
    .execute();
}

export async function appendToJournals(scope: SharedScope, appends: JournalAppend[]) {
  const byId = new Map(appends.map((append) => [append.id, append]));
  const locked = await lockFreeRuns(scope, [...byId.keys()])
    .select(["seq", "tenant", "id", "response", "journalled"])
    .execute();

  const taken = locked.flatMap((run) => {
    const append = byId.get(run.id);
    const last = append?.events.at(-1);
    if (!last || append?.tenant !== run.tenant) return [];
    const length = Math.max(run.journalled, lastSequence(last) + 1);
    return [{ run, events: append.events, length }];
  });
  if (taken.length === 0) return [];

  await insertEvents(scope, taken);
  const lengths = taken.map(({ run, length }) => [run.seq, length]);
  await scope.db
    .updateTable("runs")
    .from(jsonRows(scope, lengths))
    .set({ journalled: numberAt(1), ...signOfLife(scope) })
    .where("seq", "=", numberAt(0))
    .execute();

  const begun = taken.filter(({ run }) => run.journalled === 0).map(({ run }) => run.response);
  if (begun.length > 0) {
    const responses = scope.db.updateTable("responses");
    await responses.set({ status: "in_progress" }).where("seq", "in", begun).execute();
  }
  return taken.map(({ run }) => run.id);
}
