import { notFound } from "../../protocol/errors.ts";
import type { StreamEvent } from "../../protocol/events.ts";
import { unsupported } from "../../protocol/request.ts";
import { isRunning } from "../../protocol/response.ts";
import type { JournalPage, WrittenEvent } from "../../turn/run-store.ts";
import { selectResponse } from "../responses/responses.ts";
import type { Scope } from "../sql/tables.ts";

/**
 * A row ends with the event that takes it past this length. With `PAGE_ROWS`, this bounds the
 * memory that a reader of the journal needs.
 */
const ROW_LENGTH = 64 * 1024;
const PAGE_ROWS = 32;

export async function insertEvents(
  { db, tenant }: Scope,
  response: number,
  events: WrittenEvent[],
) {
  let texts: string[] = [];
  let length = 0;

  for (const event of events) {
    texts.push(event.json);
    length += event.json.length;
    if (length < ROW_LENGTH && event !== events.at(-1)) continue;

    const body = `{"events":[${texts.join(",")}]}`;
    await db
      .insertInto("journal")
      .values({ tenant, response, last_event: event.sequence, body })
      .execute();
    texts = [];
    length = 0;
  }
}

export async function loadEvents({ db, tenant }: Scope, response: number, after: number) {
  const rows = await db
    .selectFrom("journal")
    .select("body")
    .where((row) => row.and({ response, tenant }))
    .where("last_event", ">", after)
    .orderBy("last_event")
    .limit(PAGE_ROWS)
    .execute();

  const events = rows
    .flatMap(({ body }): StreamEvent[] => JSON.parse(body).events)
    .filter((event) => event.sequence_number > after);
  return { events, hasMore: rows.length === PAGE_ROWS };
}

export async function readJournal(scope: Scope, id: string, after: number): Promise<JournalPage> {
  const row = await selectResponse(scope, id).select("status").executeTakeFirst();
  if (!row) throw notFound("Response", id);

  const { events, hasMore } = await loadEvents(scope, row.seq, after);
  if (hasMore) return { events, next: "more" };
  if (isRunning(row.status)) return { events, next: "later" };
  if (events.length > 0 || (await hasJournal(scope, row.seq))) return { events, next: "end" };
  throw unsupported("stream", "Only a response with 'background: true' can be streamed again.");
}

async function hasJournal({ db }: Scope, response: number): Promise<boolean> {
  const first = db.selectFrom("journal").select("seq").where("response", "=", response).limit(1);
  return (await first.executeTakeFirst()) !== undefined;
}
