import { sql } from "kysely";
import type { EarlierTurn } from "../../turn/store.ts";
import type { Scope } from "../sql/tables.ts";

// These queries find the response that a repeated request is to get again.

function selectTurns({ db, tenant }: Scope) {
  return db
    .selectFrom("responses")
    .select(["id as responseId", "request_digest as body"])
    .where("tenant", "=", tenant)
    .where("deleted", "=", sql.lit(0))
    .where("request_digest", "is not", null)
    .$narrowType<{ body: string }>();
}

export function findTurnByKey(scope: Scope, key: string): Promise<EarlierTurn | undefined> {
  return selectTurns(scope).where("idempotency_key", "=", key).executeTakeFirst();
}

export function findLatestTurn(scope: Scope, id: string): Promise<EarlierTurn | undefined> {
  const { db, tenant } = scope;
  const conversation = db
    .selectFrom("conversations")
    .select("seq")
    .where((row) => row.and({ id, tenant, deleted: 0 }));
  const ownerOfLastItem = db
    .selectFrom("items")
    .select("response")
    .where("conversation", "=", conversation)
    .orderBy("seq", "desc")
    .limit(1);
  return selectTurns(scope).where("seq", "=", ownerOfLastItem).executeTakeFirst();
}
