import { type Compilable, type CompiledQuery, type RawBuilder, sql } from "kysely";
import type { Db, Scope } from "./tables.ts";

/** Declares a statement's parameter. `pick` gets its value from the argument of each run. */
export type Bind<Argument> = <Value>(pick: (argument: Argument) => Value) => RawBuilder<Value>;

/**
 * Compiles a statement once for each database, and returns a function that runs it. It is for the
 * statements of every turn, which cost Kysely far more to build than they cost to run.
 */
export function precompiled<Argument, Row>(
  build: (db: Db, bind: Bind<Argument>, database: Scope["database"]) => Compilable<Row>,
) {
  const byDatabase = new WeakMap<object, CompiledQuery<Row>>();
  const picks = new WeakMap<object, (argument: Argument) => unknown>();

  const bind: Bind<Argument> = (pick) => {
    const marker = {};
    picks.set(marker, pick);
    return sql`${sql.val(marker)}`;
  };

  return async ({ db, database }: Scope, argument: Argument): Promise<Row[]> => {
    const compiled = byDatabase.get(database) ?? build(db, bind, database).compile();
    byDatabase.set(database, compiled);

    const parameters = compiled.parameters.map((each) => {
      const pick = typeof each === "object" && each !== null && picks.get(each);
      return pick ? pick(argument) : each;
    });
    return (await db.executeQuery<Row>({ ...compiled, parameters })).rows;
  };
}
