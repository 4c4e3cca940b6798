import { sql } from "kysely";
import type { Scope } from "../sql/tables.ts";

/** A transaction that is not limited to one tenant. */
export type SharedScope = Pick<Scope, "db" | "database">;

/**
 * Makes a table `given` of a list, with each element in the column `value`. The list is a single
 * parameter, so a statement for hundreds of runs costs no more to build than one for a single run.
 */
export function jsonRows({ database }: SharedScope, list: (string | number)[][]) {
  const json = JSON.stringify(list);
  const rows = database.locksRows
    ? sql`jsonb_array_elements(${json}::jsonb)`
    : sql`json_each(${json})`;
  return rows.as("given");
}

export const textAt = (index: number) => sql<string>`given.value ->> ${sql.lit(index)}`;
export const numberAt = (index: number) => sql<number>`cast(${textAt(index)} as bigint)`;
