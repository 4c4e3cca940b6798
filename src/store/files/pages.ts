import { type SelectQueryBuilder, sql } from "kysely";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { ApiError, quote } from "../../protocol/errors.ts";
import type { Page, TwoWayPageQuery } from "../../protocol/paging.ts";
import { unixTime } from "../../protocol/response.ts";
import { sizeOfValue } from "../../turn/memory.ts";
import type { Db, Scope } from "../sql/tables.ts";
import { type FileAccess, query } from "./file-access.ts";

const ROWS_PER_READ = 250;

/** How long the id of an erased row still serves as a cursor. */
const POSITION_SECONDS = 86_400;
const POSITIONS_PRUNED = 1000;

export interface List<Tables, From extends keyof Tables, Row> {
  table: "files" | "vector_stores" | "store_files";
  /** The name under which `rememberPositions` is told of this list's rows. */
  name: string;
  rows(scope: Scope): SelectQueryBuilder<Tables, From, Row>;
  /** Finds a row of the list by its id, even one that is deleted. */
  locate(scope: Scope, id: string): Promise<{ seq: number } | undefined>;
}

/** Reads one page of a list in the order of creation, and reserves its memory. */
export async function readPage<Tables, From extends keyof Tables, Row extends { seq: number }>(
  access: FileAccess,
  list: List<Tables, From, Row>,
  page: TwoWayPageQuery,
): Promise<Page<Row>> {
  const position = async (param: "after" | "before") => {
    const id = page[param];
    return id === undefined ? id : query(access, (scope) => locate(scope, list, id, param));
  };
  const [after, before] = [await position("after"), await position("before")];
  // With only `before`, the page is the one that ends there, so it is read backwards.
  const isBackwards = before !== undefined && after === undefined;
  const isAscending = (page.order === "asc") !== isBackwards;
  let [from, to] = isBackwards ? [before, undefined] : [after, before];

  const seq = sql.raw<number>(`${list.table}.seq`);
  const slicer = new TimeSlicer();
  const rows: Row[] = [];
  while (rows.length <= page.limit) {
    const count = Math.min(ROWS_PER_READ, page.limit + 1 - rows.length);
    const read = await query(access, (scope) => {
      let select = list.rows(scope);
      const [lowest, highest] = isAscending ? [from, to] : [to, from];
      if (lowest !== undefined) select = select.where(sql<boolean>`${seq} > ${lowest}`);
      if (highest !== undefined) select = select.where(sql<boolean>`${seq} < ${highest}`);
      const ordered = select.orderBy(seq, isAscending ? "asc" : "desc").limit(count);
      return scope.db.executeQuery<Row>(ordered.compile()).then(({ rows }) => rows);
    });
    await access.memory?.reserve(sizeOfValue(read));
    rows.push(...read);
    if (read.length < count) break;
    from = read.at(-1)?.seq;
    if (slicer.isExhausted) await slicer.yield();
  }
  const items = rows.slice(0, page.limit);
  return { items: isBackwards ? items.reverse() : items, hasMore: rows.length > page.limit };
}

async function locate(
  scope: Scope,
  list: Pick<List<never, never, never>, "name" | "locate">,
  id: string,
  param: string,
): Promise<number> {
  const found =
    (await list.locate(scope, id)) ??
    (await scope.db
      .selectFrom("list_positions")
      .select("position as seq")
      .where((row) => row.and({ id, tenant: scope.tenant, list: list.name }))
      .orderBy("position", "desc")
      .executeTakeFirst());
  if (found) return found.seq;
  throw new ApiError("notFound", `This list has nothing with id ${quote(id)}.`, { param });
}

/** Keeps the places of rows that are about to be erased, and forgets some old ones. */
export async function rememberPositions(
  { db, tenant }: Scope,
  rows: { list: string; id: string; seq: number }[],
): Promise<void> {
  if (rows.length === 0) return;
  const created_at = unixTime();
  const values = rows.map(({ list, id, seq }) => ({ tenant, list, id, position: seq, created_at }));
  await db.insertInto("list_positions").values(values).execute();
  await db.deleteFrom("list_positions").where("seq", "in", oldPositions(db)).execute();
}

function oldPositions(db: Db) {
  return db
    .selectFrom("list_positions")
    .select("seq")
    .where("created_at", "<", unixTime() - POSITION_SECONDS)
    .limit(POSITIONS_PRUNED);
}

export function locateById({ db, tenant }: Scope, table: "files" | "vector_stores", id: string) {
  return db
    .selectFrom(table)
    .select("seq")
    .where("id", "=", id)
    .where("tenant", "=", tenant)
    .executeTakeFirst();
}
