import { sql } from "kysely";
import { estimateLength, toJsonColumn } from "../../base/long-json.ts";
import { notFound } from "../../protocol/errors.ts";
import type { StreamEvent } from "../../protocol/events.ts";
import { isRunning, type ResponseObject } from "../../protocol/response.ts";
import { lastSequence, type PackedEvent } from "../../turn/packed-events.ts";
import type { JournalPage, Room, Sized } from "../../turn/run-store.ts";
import { selectResponse } from "../responses/responses.ts";
import type { Scope } from "../sql/tables.ts";
import { jsonRows, numberAt, type SharedScope, textAt } from "./json-rows.ts";

/** A row ends with the event that takes it past this length. */
const ROW_LENGTH = 64 * 1024;

/** A page ends before the row that would take it past this size, unless that is its first row. */
const PAGE_BYTES = 256 * 1024;
const PAGE_ROWS = 500;

/** Storage version 8 wrote whole events. */
type RowBody = { packed: PackedEvent[] } | { events: StreamEvent[] };

export interface NewEvents {
  run: { tenant: string; response: number; journalled: number };
  events: PackedEvent[];
}

/**
 * Appends events to several journals. It skips those that a journal already has, because a batch
 * whose commit went unanswered is sent again.
 */
export async function insertEvents(scope: SharedScope, all: NewEvents[]): Promise<void> {
  const journal = scope.db.insertInto("journal");
  const short: (string | number)[][] = [];

  for (const { run, events } of all) {
    const { tenant, response, journalled } = run;
    const fresh = events.filter(({ event }) => event.sequence_number >= journalled);

    for (const { last_event, body } of toRows(fresh)) {
      if (typeof body === "string") short.push([tenant, response, last_event, body]);
      else await journal.values({ tenant, response, last_event, body: sql`${body}` }).execute();
    }
  }
  if (short.length === 0) return;

  const columns = [textAt(0), numberAt(1), numberAt(2), textAt(3)];
  await journal
    .columns(["tenant", "response", "last_event", "body"])
    .expression(sql`select ${sql.join(columns)} from ${jsonRows(scope, short)}`)
    .execute();
}

function* toRows(events: PackedEvent[]) {
  let packed: PackedEvent[] = [];
  let length = 0;

  for (const each of events) {
    packed.push(each);
    length += estimateLength(each);
    if (length < ROW_LENGTH && each !== events.at(-1)) continue;

    yield { last_event: lastSequence(each), body: toJsonColumn({ packed } satisfies RowBody) };
    packed = [];
    length = 0;
  }
}

const BODY_BYTES = sql<number>`octet_length(body)`.as("bytes");

export async function loadEvents(
  { db, tenant }: Scope,
  response: number,
  after: number,
  memory: Room,
): Promise<Sized<{ events: PackedEvent[]; hasMore: boolean }>> {
  const rest = db
    .selectFrom("journal")
    .where((row) => row.and({ response, tenant }))
    .where("last_event", ">", after)
    .orderBy("last_event");
  const sizes = await rest.select(["last_event", BODY_BYTES]).limit(PAGE_ROWS).execute();

  const [first, ...others] = sizes;
  if (!first) return { value: { events: [], hasMore: false }, bytes: 0 };
  const { room } = memory;
  let { bytes, last_event: last } = first;
  if (bytes > room) return { bytes };

  for (const row of others) {
    if (bytes + row.bytes > Math.min(PAGE_BYTES, room)) break;
    bytes += row.bytes;
    last = row.last_event;
  }
  const rows = await rest.where("last_event", "<=", last).select("body").execute();
  const events = rows.flatMap(({ body }) => eventsIn(JSON.parse(body)));
  const hasMore = rows.length < sizes.length || sizes.length === PAGE_ROWS;
  return { value: { events, hasMore }, bytes };
}

function eventsIn(body: RowBody): PackedEvent[] {
  return "packed" in body ? body.packed : body.events.map((event) => ({ event }));
}

export async function readJournal(
  scope: Scope,
  id: string,
  after: number,
  memory: Room,
): Promise<Sized<JournalPage>> {
  const row = await selectResponse(scope, id).select("status").executeTakeFirst();
  if (!row) throw notFound("Response", id);

  const { value, bytes } = await loadEvents(scope, row.seq, after, memory);
  if (!value) return { bytes };
  const afterAll = isRunning(row.status) ? "later" : "end";
  return { value: { events: value.events, next: value.hasMore ? "more" : afterAll }, bytes };
}

export async function readSnapshot(
  scope: Scope,
  id: string,
  memory: Room,
): Promise<Sized<ResponseObject>> {
  const row = await selectResponse(scope, id).select(["status", BODY_BYTES]).executeTakeFirst();
  if (!row) throw notFound("Response", id);

  const { status, bytes } = row;
  if (bytes > memory.room) return { bytes };
  const { body } = await selectResponse(scope, id).select("body").executeTakeFirstOrThrow();
  return { value: { ...JSON.parse(body), status }, bytes };
}
