import { sql } from "kysely";
import { type LongJson, toJsonColumn } from "../../base/long-json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import type { Entry } from "../../turn/history/entry.ts";
import { precompiled } from "../sql/precompiled.ts";
import { callKeyOf } from "../sql/search-keys.ts";
import type { ItemRole, ItemsTable, Scope } from "../sql/tables.ts";
import { updateTotals } from "./totals.ts";

interface ItemOwners {
  /** The response's id rather than its `seq`, so that nothing has to wait for its insert. */
  response: string | null;
  conversation: number | null;
}

export interface NewItem extends Pick<ItemsTable, "id" | "call_id" | "role" | "native"> {
  body: string | LongJson;
}

interface InsertBatch extends ItemOwners {
  tenant: string;
  rowAt(at: number): NewItem;
}

/** Every row count is a sum of these sizes, so five precompiled statements cover all inserts. */
const INSERTS = [64, 16, 4, 2, 1].map((size) => ({ size, insert: insertOf(size) }));

function insertOf(size: number) {
  return precompiled<InsertBatch, unknown>((db, bind) => {
    const response = db
      .selectFrom("responses")
      .select("seq")
      .where(
        "id",
        "=",
        bind((batch) => batch.response ?? ""),
      );

    const rowAt = (at: number) => {
      const field = <Name extends keyof NewItem>(name: Name) =>
        bind((batch) => batch.rowAt(at)[name]);
      return {
        response,
        tenant: bind((batch) => batch.tenant),
        conversation: bind((batch) => batch.conversation),
        id: field("id"),
        call_id: field("call_id"),
        role: field("role"),
        body: sql<string>`${field("body")}`,
        native: field("native"),
      };
    };
    return db.insertInto("items").values(Array.from({ length: size }, (_, at) => rowAt(at)));
  });
}

/** Serializes entries as rows, yielding to the event loop during a long input. */
export async function toRows(entries: Entry[], role: ItemRole): Promise<NewItem[]> {
  const rows: NewItem[] = [];
  const slicer = new TimeSlicer();

  for (const { item, native } of entries) {
    if (slicer.isExhausted) await slicer.yield();
    rows.push({
      id: item.id,
      call_id: callKeyOf(item),
      role,
      body: toJsonColumn(item),
      native: native ? JSON.stringify(native) : null,
    });
  }
  return rows;
}

export async function insertItems(scope: Scope, all: NewItem[], owners: ItemOwners): Promise<void> {
  let start = 0;
  function rowAt(at: number): NewItem {
    const row = all[start + at];
    if (!row) throw new RangeError("A batch ran past the last item");
    return row;
  }

  const batch = { tenant: scope.tenant, rowAt, ...owners };
  for (const { size, insert } of INSERTS) {
    for (; all.length - start >= size; start += size) await insert(scope, batch);
  }
  if (owners.conversation !== null) await updateTotals(scope, owners.conversation);
}
