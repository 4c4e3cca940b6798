import { sql } from "kysely";
import type { Entry } from "../turn/history/entry.ts";
import { jsonOf, type LongJson } from "./long-json.ts";
import { precompiled } from "./precompiled.ts";
import { callKeyOf } from "./search-keys.ts";
import { Slices } from "./slices.ts";
import type { ItemRole, ItemRow, Scope } from "./tables.ts";

interface Owners {
  /** By its id, so that the insert of a response need not be waited for. */
  response: string | null;
  conversation: number | null;
}

export interface NewItem extends Pick<ItemRow, "id" | "call_id" | "role" | "native"> {
  body: string | LongJson;
}

interface Batch extends Owners {
  tenant: string;
  rowAt(at: number): NewItem;
}

/** Any number of rows is a sum of these, so these few statements do for all. */
const INSERTS = [64, 16, 4, 2, 1].map((size) => ({ size, insert: insertOf(size) }));

function insertOf(size: number) {
  return precompiled<Batch, unknown>((db, slot) => {
    const response = db
      .selectFrom("responses")
      .select("seq")
      .where(
        "id",
        "=",
        slot((batch) => batch.response ?? ""),
      );

    const rowAt = (at: number) => {
      const field = <Name extends keyof NewItem>(name: Name) =>
        slot((batch) => batch.rowAt(at)[name]);
      return {
        response,
        tenant: slot((batch) => batch.tenant),
        conversation: slot((batch) => batch.conversation),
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

export async function toRows(entries: Entry[], role: ItemRole): Promise<NewItem[]> {
  const rows: NewItem[] = [];
  const slices = new Slices();

  for (const { item, native } of entries) {
    if (slices.isSpent) await slices.next();
    rows.push({
      id: item.id,
      call_id: callKeyOf(item),
      role,
      body: jsonOf(item),
      native: native ? JSON.stringify(native) : null,
    });
  }
  return rows;
}

export async function insertItems(scope: Scope, all: NewItem[], owners: Owners): Promise<void> {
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
}
