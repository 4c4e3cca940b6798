import type { Match } from "../../protocol/console.ts";
import { findConversation } from "../conversations.ts";
import { hasVisibleOwner, selectItems } from "../items/items.ts";
import { selectResponse } from "../responses/responses.ts";
import { searchKey } from "../sql/search-keys.ts";
import type { Scope } from "../sql/tables.ts";

/** A search returns the oldest rows, because an id first occurs in the turn that created it. */
const MAX_ROWS = 20;

export async function find(scope: Scope, id: string): Promise<Match[]> {
  if (await selectResponse(scope, id).executeTakeFirst()) return [{ kind: "response", id }];
  if (await findConversation(scope, id)) return [{ kind: "conversation", id }];

  const matches = [
    ...(await ownersOfItems(scope, "call_id", searchKey(id))),
    ...(await ownersOfItems(scope, "id", id)),
    ...(await tracesBy(scope, "id", id)),
    ...(await tracesBy(scope, "request_id", id)),
  ];
  if (matches.length === 0) return tracesWithCall(scope, id);
  return [...new Map(matches.map((match) => [match.id, match])).values()];
}

async function ownersOfItems(scope: Scope, column: "id" | "call_id", key: string) {
  const rows = await selectItems(scope)
    .where(column, "=", key)
    .where("role", "!=", "inherited")
    .where(hasVisibleOwner)
    .select(({ selectFrom }) => [
      selectFrom("responses as r")
        .select("r.id")
        .whereRef("r.seq", "=", "items.response")
        .where("r.deleted", "=", 0)
        .as("response"),
      selectFrom("conversations as c")
        .select("c.id")
        .whereRef("c.seq", "=", "items.conversation")
        .as("conversation"),
    ])
    .orderBy("seq")
    .limit(MAX_ROWS)
    .execute();

  return rows.flatMap(({ response, conversation }): Match[] => {
    if (response) return [{ kind: "response", id: response }];
    return conversation ? [{ kind: "conversation", id: conversation }] : [];
  });
}

async function tracesBy({ db, tenant }: Scope, column: "id" | "request_id", key: string) {
  const rows = await db
    .selectFrom("traces")
    .select("id")
    .where((row) => row.and({ [column]: key, tenant }))
    .limit(MAX_ROWS)
    .execute();
  return rows.map(({ id }): Match => ({ kind: "trace", id }));
}

/** Finds a call of a turn that was not stored. It scans an index of the tenant's few traces. */
async function tracesWithCall({ db, tenant }: Scope, id: string): Promise<Match[]> {
  if (!/^call_[\da-f]{32}$/.test(id)) return [];

  const found = db
    .selectFrom("traces")
    .select("seq")
    .where("tenant", "=", tenant)
    .where("call_ids", "like", `%${id}%`)
    .limit(1);
  const rows = await db.selectFrom("traces").select("id").where("seq", "=", found).execute();
  return rows.map(({ id }) => ({ kind: "trace", id }));
}
