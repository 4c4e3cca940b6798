import { type ApiError, notFound } from "../../protocol/errors.ts";
import { asQueued } from "../../protocol/response.ts";
import { type EndedRun, JournalReplay } from "../../turn/builder/journal-replay.ts";
import { lastSequence, merged, type PackedEvent, pack } from "../../turn/packed-events.ts";
import type { OpenRun } from "../../turn/run-store.ts";
import type { FinishedTurn } from "../../turn/store.ts";
import { touchConversation } from "../conversations.ts";
import { insertItems, toRows } from "../items/insert-items.ts";
import {
  commitTurn,
  getResponse,
  joinsConversation,
  type ResponseUpdate,
  selectResponse,
  updateResponse,
} from "../responses/responses.ts";
import type { Scope } from "../sql/tables.ts";
import { insertEvents, loadEvents } from "./journal.ts";
import { ownBackend } from "./shared-runs.ts";

type LockedRun = NonNullable<Awaited<ReturnType<typeof lockRun>>>;

/** Locks a run's row until the transaction ends. Returns undefined if the run has ended. */
export function lockRun({ db, tenant }: Scope, id: string) {
  return db
    .updateTable("runs")
    .set((row) => ({ beats: row.ref("beats") }))
    .where((row) => row.and({ id, tenant }))
    .returning(["seq", "tenant", "id", "response", "beats", "journalled"])
    .executeTakeFirst();
}

export async function openRun(scope: Scope, turn: Omit<FinishedTurn, "output">): Promise<void> {
  const queued = asQueued(turn.response);
  await commitTurn(scope, { ...turn, response: queued, output: [] });
  const response = selectResponse(scope, queued.id);
  await scope.db
    .insertInto("runs")
    .values({ tenant: scope.tenant, id: queued.id, response, backend: ownBackend(scope) })
    .execute();
}

export async function finishRun(scope: Scope, turn: FinishedTurn, events: PackedEvent[]) {
  const run = await lockRun(scope, turn.response.id);
  if (!run) return false;

  const named = joinsConversation(turn.response) ? turn.response.conversation : null;
  const joined = named && (await touchConversation(scope, named.id));
  const owners = { response: run.id, conversation: joined?.seq ?? null };

  if (joined) {
    // The input is inserted again, because an item's `seq` is also its place in the conversation.
    await scope.db
      .deleteFrom("items")
      .where((row) => row.and({ response: run.response, role: "input" }))
      .execute();
    await insertItems(scope, await toRows(turn.input, "input"), owners);
  }
  await insertItems(scope, await toRows(turn.output, "output"), owners);
  await closeRun(scope, run, turn, events);
  return true;
}

export async function cancelRun(scope: Scope, id: string): Promise<void> {
  const run = await lockRun(scope, id);
  if (run) return endFromJournal(scope, run, (journal) => journal.cancel());
  if (!(await selectResponse(scope, id).executeTakeFirst())) throw notFound("Response", id);
}

/** Fails a run whose heartbeat has expired. Returns false if it has ended or renewed since. */
export async function failRun(
  scope: Scope,
  { id, beats }: Pick<OpenRun, "id" | "beats">,
  error: ApiError,
) {
  const run = await lockRun(scope, id);
  if (run?.beats !== beats) return false;

  await endFromJournal(scope, run, (journal) => journal.fail(error));
  return true;
}

/** Ends a run without its process, by rebuilding the response from the journalled events. */
async function endFromJournal(
  scope: Scope,
  run: LockedRun,
  end: (journal: JournalReplay) => EndedRun,
) {
  const journal = new JournalReplay(await getResponse(scope, run.id));
  for (let after = -1; after + 1 < run.journalled; ) {
    const { value } = await loadEvents(scope, run.response, after, { room: Infinity });
    for (const packed of value?.events ?? []) journal.replay(merged(packed));
    const last = value?.events.at(-1);
    if (!last) break;
    after = lastSequence(last);
  }

  const { response, events } = end(journal);
  const output = response.output.map((item) => ({ item }));
  await insertItems(scope, await toRows(output, "output"), {
    response: run.id,
    conversation: null,
  });
  await closeRun(scope, run, { response }, pack(events).events);
}

async function closeRun(
  scope: Scope,
  run: LockedRun,
  update: ResponseUpdate,
  events: PackedEvent[],
) {
  await insertEvents(scope, [{ run, events }]);
  await updateResponse(scope, run.response, update);
  await scope.db.deleteFrom("runs").where("seq", "=", run.seq).execute();
}
