import { type Compilable, type CompiledQuery, type RawBuilder, sql } from "kysely";
import type { Db, Scope } from "./tables.ts";

/** Stands for a parameter, and says where to find its value. */
export type Slot<Given> = <Value>(pick: (given: Given) => Value) => RawBuilder<Value>;

/**
 * For the statements of every turn, which cost far more to build than to run. `build` is called
 * once for each database.
 */
export function precompiled<Given, Row>(
  build: (db: Db, slot: Slot<Given>, database: Scope["database"]) => Compilable<Row>,
) {
  const byDatabase = new WeakMap<object, CompiledQuery<Row>>();
  const picks = new WeakMap<object, (given: Given) => unknown>();

  const slot: Slot<Given> = (pick) => {
    const marker = {};
    picks.set(marker, pick);
    return sql`${sql.val(marker)}`;
  };

  return async ({ db, database }: Scope, given: Given): Promise<Row[]> => {
    const compiled = byDatabase.get(database) ?? build(db, slot, database).compile();
    byDatabase.set(database, compiled);

    const parameters = compiled.parameters.map((each) => {
      const pick = typeof each === "object" && each !== null && picks.get(each);
      return pick ? pick(given) : each;
    });
    return (await db.executeQuery<Row>({ ...compiled, parameters })).rows;
  };
}
