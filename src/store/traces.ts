import type { Listing, ListQuery, TraceHead, TraceRow } from "../protocol/console.ts";
import { notFound } from "../protocol/errors.ts";
import { PAGE_ROWS, seqOfCursor, toListing } from "./inspect/listing.ts";
import type { Scope } from "./sql/tables.ts";
import type { Transactions } from "./sql/transactions.ts";

/** How many of a trace's calls can be searched for. Their ids must fit in one index entry. */
const FINDABLE_CALLS = 32;

const BATCH_ROWS = 100;
const BATCH_BYTES = 1024 * 1024;

export async function saveTrace(
  { db, tenant }: Scope,
  head: TraceHead,
  text: string,
  callIds: string[],
) {
  const { id, request_id, created_at } = head;
  if (head.stored) {
    // This no-op update locks the response, so that a concurrent delete cannot miss the trace.
    const response = await db
      .updateTable("responses")
      .set("created_at", (row) => row.ref("created_at"))
      .where((row) => row.and({ id, tenant, deleted: 0 }))
      .returning("seq")
      .executeTakeFirst();
    if (!response) return;
  }

  const content = { bytes: Buffer.byteLength(text), head: JSON.stringify(head), body: text };
  await db
    .insertInto("traces")
    .values({
      tenant,
      id,
      request_id,
      created_at,
      ...content,
      call_ids: callIds.slice(0, FINDABLE_CALLS).join(" "),
    })
    .onConflict((conflict) => conflict.column("id").doNothing())
    .execute();
}

export async function listTraces(scope: Scope, { before }: ListQuery): Promise<Listing<TraceRow>> {
  const rows = await scope.db
    .selectFrom("traces")
    .select(["head", "bytes"])
    .where("tenant", "=", scope.tenant)
    .where("seq", "<", await seqOfCursor(scope, "traces", before))
    .orderBy("seq", "desc")
    .limit(PAGE_ROWS + 1)
    .execute();
  return toListing(rows.map(({ head, bytes }): TraceRow => ({ ...JSON.parse(head), bytes })));
}

export async function getTrace({ db, tenant, reserve }: Scope, id: string): Promise<string> {
  const trace = db.selectFrom("traces").where((row) => row.and({ id, tenant }));
  const row = await trace.select("bytes").executeTakeFirst();
  if (!row) throw notFound("Trace", id);

  reserve?.(row.bytes);
  return (await trace.select("body").executeTakeFirstOrThrow()).body;
}

/** Deletes one batch of the traces that are too old or over the size limit. Returns how many. */
export async function pruneTraces(transactions: Transactions, before: number, maxBytes: number) {
  const expired = await transactions.read(async (db) => {
    const traces = db.selectFrom("traces");
    const { total } = await traces
      .select(({ fn }) => fn.sum("bytes").as("total"))
      .executeTakeFirstOrThrow();
    const oldest = await traces
      .select(["seq", "created_at", "bytes"])
      .orderBy("created_at")
      .orderBy("seq")
      .limit(BATCH_ROWS)
      .execute();

    const seqs: number[] = [];
    let freed = 0;
    for (const { seq, created_at, bytes } of oldest) {
      const isDue = created_at < before || Number(total) - freed > maxBytes;
      if (!isDue || freed >= BATCH_BYTES) break;
      seqs.push(seq);
      freed += bytes;
    }
    return seqs;
  });
  if (expired.length === 0) return 0;

  await transactions.erase({
    tenant: "",
    apply: ({ db }) => db.deleteFrom("traces").where("seq", "in", expired).execute(),
  });
  return expired.length;
}
