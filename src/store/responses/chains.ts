import { sql } from "kysely";
import { ApiError, quote } from "../../protocol/errors.ts";
import { isRunning } from "../../protocol/response.ts";
import type { Entry } from "../../turn/history/entry.ts";
import { type HistoryOwner, historyLoader } from "../items/histories.ts";
import type { ItemQuery } from "../items/items.ts";
import type { Bind } from "../sql/precompiled.ts";
import type { Db, Scope } from "../sql/tables.ts";
import { findResponse } from "./responses.ts";

const loadHistory = historyLoader(selectChain);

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

  return loadHistory(scope, last.seq, maxBytes);
}

/**
 * Selects the items of a chain of responses. The chain follows `parent` links and then `base`
 * links, and a base contributes only its input.
 */
function selectChain(db: Db, bind: Bind<HistoryOwner>): ItemQuery {
  const [tenant, last] = [bind((owner) => owner.tenant), bind((owner) => owner.seq)];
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
      // A chain may start inside a conversation, and then includes the items that the conversation
      // held at the time. This is a separate query because, in a join, the planner would expect a
      // conversation's items for every link.
      const start = selectFrom("chain").where("chain.conversation", "is not", null);
      return selectFrom("items")
        .select("items.seq")
        .where("items.conversation", "=", start.select("chain.conversation"))
        .where("items.seq", "<=", start.select("chain.conversation_mark"));
    });
  return db.selectFrom("items").where("tenant", "=", tenant).where("seq", "in", members);
}
