import { sql } from "kysely";
import type { Turn, TurnSummary } from "../../protocol/console.ts";
import type { ResponseObject } from "../../protocol/response.ts";
import type { Scope } from "../sql/tables.ts";
import { reserveValues } from "./item-budget.ts";

/** A page shows many rows, so it skips the body of any row that is larger than this. */
const SMALL_BYTES = 256 * 1024;

const MAX_CONTINUATIONS = 20;

export const bodyIfSmall = sql<string | null>`
  case when octet_length(body) <= ${sql.lit(SMALL_BYTES)} then body end`.as("body");

export type StoredTurn = Awaited<ReturnType<typeof readTurns>>[number];

/** Reads these responses, oldest first, leaving out those that are deleted. */
export async function readTurns(scope: Scope, wanted: { seq: number }[]) {
  const { db, tenant } = scope;
  if (wanted.length === 0) return [];
  const seqs = wanted.map(({ seq }) => seq);

  const rows = await db
    .selectFrom("responses")
    .select(["seq", "base", "tenant", "deleted", "id", "created_at", "status", "model", "report"])
    .select(bodyIfSmall)
    .where("seq", "in", seqs)
    .orderBy("seq")
    .execute();
  return rows
    .filter((row) => row.tenant === tenant && !row.deleted)
    .map(({ body, ...row }) => {
      scope.reserve?.(body?.length ?? 0);
      const isShown = body !== null && reserveValues(scope, body);
      const response: Partial<ResponseObject> = isShown ? JSON.parse(body) : {};
      return { ...row, response };
    });
}

export function summaryOf(turn: StoredTurn): TurnSummary {
  const { id, created_at, status, model, report, response } = turn;
  return {
    id,
    created_at,
    status,
    model: model ?? "",
    reason: response.error?.message ?? response.incomplete_details?.reason,
    is_large: response.id === undefined || undefined,
    usage: response.usage ?? undefined,
    report: report === null ? undefined : JSON.parse(report),
  };
}

export async function describeTurn({ db, tenant }: Scope, turn: StoredTurn): Promise<Turn> {
  const { instructions, tools = [], conversation } = turn.response;
  const children = await db
    .selectFrom("responses")
    .select("id")
    .where((row) => row.and({ parent: turn.seq, deleted: 0 }))
    .orderBy("seq")
    .limit(MAX_CONTINUATIONS)
    .execute();
  const trace = await db
    .selectFrom("traces")
    .select("seq")
    .where((row) => row.and({ id: turn.id, tenant }))
    .executeTakeFirst();

  return {
    ...summaryOf(turn),
    instructions: instructions ?? undefined,
    tools: tools.map(({ name, type }) => (typeof name === "string" ? name : type)),
    conversation: conversation?.id,
    has_trace: trace !== undefined,
    continuations: children.map(({ id }) => id),
  };
}
