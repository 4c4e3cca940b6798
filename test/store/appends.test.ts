import { describe, expect, it, vi } from "vitest";
import { SqliteConnection } from "../../src/store/sql/sqlite/connection.ts";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { temporaryDatabase, withDatabase } from "../support/database.ts";
import { call, output, user } from "../support/items.ts";

async function start(settings) {
  const { callsign } = await startWithEngine([textReply()], settings);
  const { id: conversation } = await callsign.post("/v1/conversations", {});
  const append = (...items) =>
    callsign.request("POST", `/v1/conversations/${conversation}/items`, { items });
  return { callsign, conversation, append };
}

/** What an import or a migration leaves: a conversation without totals. */
const forgetTotals = (db) =>
  withDatabase(db, (file) =>
    file.exec(
      "update conversations set counted_seq = 0, item_count = 0, item_bytes = 0, compactions = 0",
    ),
  );

describe("an append to a conversation", () => {
  it("reads as many rows at 1,000 items as at 10", async () => {
    const rowsRead = [];
    for (const count of [10, 1000]) {
      const { append } = await start();
      await append(call("open"), ...Array.from({ length: count - 1 }, () => user("Hi")));

      const run = vi.spyOn(SqliteConnection.prototype, "run");
      expect((await append(output("open"), { ...user("Hi"), id: "own" })).status).toBe(200);
      rowsRead.push(run.mock.results.flatMap(({ value }) => value).length);
      run.mockRestore();
    }
    expect(rowsRead[1]).toBe(rowsRead[0]);
  });

  it.each([
    ["with its totals", () => {}],
    ["whose totals are unknown", forgetTotals],
  ])("is checked against all of one %s", async (_, prepare) => {
    const db = temporaryDatabase();
    const { append } = await start({ db, limits: { context_items: 6 } });
    await append({ ...user("Hi"), id: "own" }, call("done"), output("done"), call("open"));

    for (const [items, message] of [
      [[{ ...user("Again"), id: "own" }], "already in conversation"],
      [[output("done")], "already has an output"],
      [[call("open")], "Two unanswered calls"],
      [[user("1"), user("2"), user("3")], "Too many items: 7"],
    ]) {
      prepare(db);
      expect((await append(...items)).error.message).toContain(message);
    }
    expect((await append(output("open"), call("done"))).status).toBe(200);
    expect((await append(user("1"))).error.message).toContain("Too many items: 7");
  });

  it("is not checked against the calls before a compaction, whatever id that has", async () => {
    const { callsign, append } = await start();
    const body = { model: "test-model", input: [user("Hi")] };
    const compaction = (await callsign.post("/v1/responses/compact", body)).output.at(-1);
    await append(call("open"), { ...compaction, id: "own" });

    expect((await append(call("open"))).status).toBe(200);
    expect((await append(call("open"))).status).toBe(400);
  });

  it("has room again once items are deleted", async () => {
    const { callsign, conversation, append } = await start({ limits: { context_items: 2 } });
    await append({ ...user("Hi"), id: "own" }, user("Hi"));
    await callsign.delete(`/v1/conversations/${conversation}/items/own`);

    expect([(await append(user("1"))).status, (await append(user("2"))).status]).toEqual([
      200, 400,
    ]);
  });
});
