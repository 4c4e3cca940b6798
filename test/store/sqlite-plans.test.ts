import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connectSqlite } from "../../src/store/sql/sqlite/connect.ts";
import { SqliteConnection } from "../../src/store/sql/sqlite/connection.ts";
import { sqlStore } from "../../src/store/sql-store.ts";
import { temporaryDatabase, withDatabase } from "../support/database.ts";
import { OPERATIONS, prepareOperations } from "./operations.ts";

/** The statements that `work` runs, each with the steps of its plan. */
async function plansOf(path, work) {
  const run = vi.spyOn(SqliteConnection.prototype, "run");
  await work();
  const statements = run.mock.calls
    .map(([sql]) => sql)
    .filter((sql) => !/^(begin|commit)/.test(sql));
  run.mockRestore();

  return withDatabase(path, (file) =>
    statements.map((sql) => {
      const parameters = (sql.match(/\?/g) ?? []).map(() => 1);
      const steps = file.prepare(`explain query plan ${sql}`).all(parameters);
      return { sql, steps: steps.map(({ detail }) => detail) };
    }),
  );
}

/** Whether a step reads rows in proportion to a whole table. */
function isWide(sql, step) {
  if (
    /^SCAN (?!chain|owner|members|listed|CONSTANT|given VIRTUAL)|AUTOMATIC|\(tenant=\?\)|\(rowid[<>]/.test(
      step,
    )
  )
    return true;
  // A plan shows `is null` as `=?`, though half of the table may match it.
  const column = /^SEARCH .*\((\w+)=\?/.exec(step)?.[1];
  return sql.includes(`"${column}" is null`);
}

describe("SQLite's query plans", () => {
  it.each(OPERATIONS)("read no whole table for %s", async (_, operation) => {
    const path = temporaryDatabase();
    // Opened as for an import, it writes on this thread, where its statements can be seen.
    const file = await sqlStore(await connectSqlite(path, "import"));
    onTestFinished(() => file.close());
    const prepared = await prepareOperations(file);

    const plans = await plansOf(path, () => operation(prepared));
    expect(plans).not.toEqual([]);
    expect(plans.filter(({ sql, steps }) => steps.some((step) => isWide(sql, step)))).toEqual([]);
  });
});
