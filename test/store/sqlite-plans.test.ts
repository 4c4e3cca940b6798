import Database from "better-sqlite3";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openSqlite } from "../../src/store/sqlite.ts";
import { temporaryDatabase, withDatabase } from "../support/database.ts";
import { commit, converse, numbered, WHOLE_PAGE } from "./turns.ts";

const AFTER = { ...WHOLE_PAGE, after: "q" };

const OPERATIONS = {
  "a commit to a chain": (store, { child }) => commit(store, { previous_response_id: child }),
  "a commit to a conversation": (store, { conversation }) => commit(store, { conversation }),
  getResponse: (store, { inside }) => store.getResponse(inside),
  loadChain: (store, { child }) => store.loadChain(child),
  loadConversation: (store, { conversation }) => store.loadConversation(conversation),
  findItems: (store) => store.findItems(numbered("msg_", 1000)),
  listInputItems: (store, { inside }) => store.listInputItems(inside, AFTER),
  listConversationItems: (store, ids) => store.listConversationItems(ids.conversation, AFTER),
  deleteConversationItem: (store, ids) => store.deleteConversationItem(ids.conversation, "q"),
  expiry: (_, { file }) => file.expire(Number.MAX_SAFE_INTEGER),
  "erasing a conversation and its chain": async (store, { conversation, inside, child }) => {
    await store.deleteConversation(conversation);
    await store.deleteResponse(inside);
    await store.deleteResponse(child);
  },
};

/** The statements that `work` runs, each with the steps of its plan. */
async function plansOf(path, work) {
  const prepare = vi.spyOn(Database.prototype, "prepare");
  await work();
  const statements = prepare.mock.calls.map(([sql]) => sql);
  prepare.mockRestore();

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
  if (/^SCAN (?!chain|CONSTANT)|AUTOMATIC|\(tenant=\?\)|\(rowid[<>]/.test(step)) return true;
  // A plan shows `is null` as `=?`, though half of the table may match it.
  const column = /^SEARCH .*\((\w+)=\?/.exec(step)?.[1];
  return sql.includes(`"${column}" is null`);
}

describe("SQLite's query plans", () => {
  it.each(Object.entries(OPERATIONS))("read no whole table for %s", async (_, operation) => {
    const path = temporaryDatabase();
    const file = await openSqlite(path);
    onTestFinished(() => file.close());
    const store = file.forTenant("team");
    const conversation = await converse(store, ["seed"]);
    const inside = await commit(store, { conversation, input: ["q"], output: ["a"] });
    const child = await commit(store, { previous_response_id: inside, input: ["next"] });

    const plans = await plansOf(path, () =>
      operation(store, { file, conversation, inside, child }),
    );
    expect(plans).not.toEqual([]);
    expect(plans.filter(({ sql, steps }) => steps.some((step) => isWide(sql, step)))).toEqual([]);
  });
});
