import { sql } from "kysely";
import { COMPACTION_PREFIX } from "../protocol/ids.ts";
import { isCompaction } from "../protocol/items.ts";
import { historyTooLarge } from "../protocol/limits.ts";
import type { Entry } from "../turn/history/entry.ts";
import { checkSize, type ItemQuery, reading, toEntry } from "./items.ts";
import { precompiled, type Slot } from "./precompiled.ts";
import type { Db, Scope } from "./tables.ts";

/** A chain's last response, or a conversation. */
export interface Owner {
  tenant: string;
  seq: number;
}

/** Makes the function that loads a history from its latest compaction on, within a limit. */
export function historyLoader(select: (db: Db, slot: Slot<Owner>) => ItemQuery) {
  const measure = precompiled((db, slot: Slot<Owner>) => measuring(select(db, slot)));
  const read = precompiled((db, slot: Slot<Owner & { start: number }>) =>
    reading(
      select(db, slot).where(
        "seq",
        ">=",
        slot(({ start }) => start),
      ),
    ),
  );

  return async (scope: Scope, seq: number, maxBytes: number): Promise<Entry[]> => {
    const owner = { tenant: scope.tenant, seq };
    const [size] = await measure(scope, owner);
    const isTooLarge = Number(size?.bytes) > maxBytes;

    let start = 0;
    if (size?.compaction) {
      const items = select(scope.db, (pick) => sql.val(pick(owner)));
      start = await startOfWindow(items, size.compaction);
      if (isTooLarge) await checkSize(items.where("seq", ">=", start), maxBytes);
    } else if (isTooLarge) {
      throw historyTooLarge(maxBytes);
    }
    return (await read(scope, { start, ...owner })).map(toEntry);
  };
}

/** Gives the items' size, and the `seq` of the last that may be a compaction. */
function measuring(query: ItemQuery) {
  return query.select(({ eb, fn }) => {
    const isMarked = eb("id", "like", `${COMPACTION_PREFIX}%`);
    const marked = eb.case().when(isMarked).then(eb.ref("seq")).end();
    return [fn.sum(fn("octet_length", ["body"])).as("bytes"), fn.max(marked).as("compaction")];
  });
}

/** Where what belongs to a compaction begins. Zero if an item only has such an id. */
async function startOfWindow(query: ItemQuery, seq: number): Promise<number> {
  const row = await query
    .where("seq", "=", seq)
    .select(["body", "native", "role"])
    .executeTakeFirstOrThrow();
  if (!isCompaction(toEntry(row).item)) return 0;
  if (row.role === "output") return seq;

  // One that a client sent comes after the messages that it has chosen to keep.
  const { last } = await query
    .where("seq", "<", seq)
    .where("role", "=", "output")
    .select(({ fn }) => fn.max<number | null>("seq").as("last"))
    .executeTakeFirstOrThrow();
  return last ?? 0;
}
