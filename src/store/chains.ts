import { type Expression, sql } from "kysely";
import { ApiError, quote } from "../protocol/errors.ts";
import { isRunning } from "../protocol/response.ts";
import type { Entry } from "../turn/entry.ts";
import { type ItemQuery, loadHistory, measuring, reading, toEntry } from "./items.ts";
import { precompiled, type Slot } from "./precompiled.ts";
import { findResponse } from "./responses.ts";
import type { Db, Scope } from "./tables.ts";

interface ChainEnd {
  tenant: string;
  seq: number;
}

const chainAt = (db: Db, slot: Slot<ChainEnd>) =>
  selectChain(
    db,
    slot(({ tenant }) => tenant),
    slot(({ seq }) => seq),
  );

const measureChain = precompiled((db, slot: Slot<ChainEnd>) => measuring(chainAt(db, slot)));
const readChain = precompiled((db, slot: Slot<ChainEnd>) => reading(chainAt(db, slot)));

export async function loadChain(
  scope: Scope,
  id: string,
  maxBytes: number,
): Promise<Entry[] | undefined> {
  const [last] = await findResponse(scope, { id, tenant: scope.tenant });
  if (!last) return undefined;
  if (isRunning(last.status)) {
    throw new ApiError(
      "invalidValue",
      `Response ${quote(id)} is still running. Wait until it has ended, or cancel it.`,
      { param: "previous_response_id" },
    );
  }

  const end = { tenant: scope.tenant, seq: last.seq };
  const [size] = await measureChain(scope, end);
  const isPlain = size?.compaction === null && Number(size.bytes) <= maxBytes;
  if (isPlain) return (await readChain(scope, end)).map(toEntry);
  return loadHistory(selectChain(scope.db, sql.val(end.tenant), sql.val(end.seq)), maxBytes);
}

/** A chain goes from parent to parent, and then from base to base, of which only the input counts. */
function selectChain(db: Db, tenant: Expression<string>, last: Expression<number>): ItemQuery {
  const columns = ["r.seq", "r.parent", "r.base", "r.conversation", "r.conversation_mark"] as const;
  const members = db
    .withRecursive("chain", (inner) =>
      inner
        .selectFrom("responses as r")
        .select(columns)
        .select(sql<number | null>`cast(null as bigint)`.as("as_base"))
        .where("r.seq", "=", last)
        .unionAll(
          inner
            .selectFrom("chain")
            .innerJoin("responses as r", (join) =>
              join.on("r.seq", "=", sql<number>`coalesce(chain.parent, chain.base)`),
            )
            .select(columns)
            .select("chain.base as as_base"),
        ),
    )
    .selectFrom("chain")
    .crossJoin("items")
    .select("items.seq")
    .whereRef("items.response", "=", "chain.seq")
    .where((row) => row("chain.as_base", "is", null).or("items.role", "=", "input"))
    .unionAll(({ selectFrom }) => {
      // A chain may start inside a conversation, and then includes what that held at the time.
      // Asked apart, since a planner would expect a conversation's items for every link.
      const start = selectFrom("chain").where("chain.conversation", "is not", null);
      return selectFrom("items")
        .select("items.seq")
        .where("items.conversation", "=", start.select("chain.conversation"))
        .where("items.seq", "<=", start.select("chain.conversation_mark"));
    });
  return db.selectFrom("items").where("tenant", "=", tenant).where("seq", "in", members);
}
