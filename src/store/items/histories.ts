import { sql } from "kysely";
import { COMPACTION_PREFIX } from "../../protocol/ids.ts";
import { isCompaction } from "../../protocol/items.ts";
import { historyTooLarge } from "../../protocol/limits.ts";
import type { Entry } from "../../turn/history/entry.ts";
import { type Bind, precompiled } from "../sql/precompiled.ts";
import type { Db, Scope } from "../sql/tables.ts";
import { checkSize, type ItemQuery, selectEntries, toEntry } from "./items.ts";

/** What a history belongs to: the last response of a chain, or a conversation. */
export interface HistoryOwner {
  tenant: string;
  seq: number;
}

/**
 * Returns a function that loads the items of a history, and refuses more than `maxBytes` of them.
 * Its SQL only bounds what is read, by skipping rows that a compaction has certainly replaced.
 * `turn/history/compaction.ts` decides which of the loaded items count.
 */
export function historyLoader(select: (db: Db, bind: Bind<HistoryOwner>) => ItemQuery) {
  const readSize = precompiled((db, bind: Bind<HistoryOwner>) => selectSize(select(db, bind)));
  const read = precompiled((db, bind: Bind<HistoryOwner & { start: number }>) =>
    selectEntries(
      select(db, bind).where(
        "seq",
        ">=",
        bind(({ start }) => start),
      ),
    ),
  );

  return async (scope: Scope, seq: number, maxBytes: number): Promise<Entry[]> => {
    const owner = { tenant: scope.tenant, seq };
    const [size] = await readSize(scope, owner);
    const isTooLarge = Number(size?.bytes) > maxBytes;

    let start = 0;
    if (size?.compaction) {
      const items = select(scope.db, (pick) => sql.val(pick(owner)));
      start = await lowerBound(items, size.compaction);
      if (isTooLarge) await checkSize(items.where("seq", ">=", start), maxBytes);
    } else if (isTooLarge) {
      throw historyTooLarge(maxBytes);
    }
    return (await read(scope, { start, ...owner })).map(toEntry);
  };
}

/** Selects the items' total size, and the `seq` of the last item with a compaction's id prefix. */
function selectSize(query: ItemQuery) {
  return query.select(({ eb, fn }) => {
    const hasPrefix = eb("id", "like", `${COMPACTION_PREFIX}%`);
    const candidate = eb.case().when(hasPrefix).then(eb.ref("seq")).end();
    return [fn.sum(fn("octet_length", ["body"])).as("bytes"), fn.max(candidate).as("compaction")];
  });
}

/**
 * Returns a `seq` before which nothing need be read, given the `seq` of a possible compaction. The
 * bound may be too low, but is never too high. It is zero if the item is not a compaction.
 */
async function lowerBound(query: ItemQuery, seq: number): Promise<number> {
  const row = await query
    .where("seq", "=", seq)
    .select(["body", "native", "role"])
    .executeTakeFirstOrThrow();
  if (!isCompaction(toEntry(row).item)) return 0;
  if (row.role === "output") return seq;

  // A client puts the messages that it wants kept before the compaction item, so read back as far
  // as the model's last output.
  const { last } = await query
    .where("seq", "<", seq)
    .where("role", "=", "output")
    .select(({ fn }) => fn.max<number | null>("seq").as("last"))
    .executeTakeFirstOrThrow();
  return last ?? 0;
}
