import Database from "better-sqlite3";
import { describe, expect, it, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { rowsOf, temporaryDatabase, withDatabase } from "../support/database.ts";
import { idsOf } from "../support/items.ts";
import { commit, numbered } from "./turns.ts";

async function open() {
  const path = temporaryDatabase();
  const root = await openStore(path);
  onTestFinished(() => root.close());
  return { path, root, store: root.forTenant("team") };
}

/** Commits turns together. Each has one item of input and one of output, and the database refuses "bad". */
async function commitTogether(raise, names) {
  const { path, store } = await open();
  withDatabase(path, (file) =>
    file.exec(`create trigger fault before insert on items when new.id = 'bad'
      begin select raise(${raise}, 'refused'); end`),
  );
  const outcomes = await Promise.allSettled(
    names.map((name, at) => commit(store, { input: [`q${at}`], output: [name] })),
  );
  const { items, responses } = rowsOf(path);
  expect(idsOf(responses)).toEqual(outcomes.flatMap(({ value }) => value ?? []));
  expect(items).toHaveLength(2 * responses.length);
  return outcomes.map(({ status }) => status === "fulfilled");
}

describe("turns that SQLite commits together", () => {
  it.each([
    [["bad", "a", "b"]],
    [["a", "bad", "b"]],
    [["a", "b", "bad"]],
    [["bad", "bad", "a", "bad"]],
  ])("fail each by itself: %j", async (names) => {
    expect(await commitTogether("abort", names)).toEqual(names.map((name) => name !== "bad"));
  });

  it("are not acknowledged if SQLite takes them back, as on a full disk", async () => {
    expect(await commitTogether("rollback", ["a", "bad", "b"])).toEqual([false, false, true]);
  });

  it("are all stored before the store has closed", async () => {
    const { path, root, store } = await open();
    const commits = numbered("q", 50).map((id) => commit(store, { input: [id] }));
    await commits[0];
    await root.close();

    expect(idsOf(rowsOf(path).responses)).toEqual(await Promise.all(commits));
    await expect(commit(store, {})).rejects.toMatchObject({ kind: "storageFailed" });
  });

  it("wait for another program's lock without holding up reads", async () => {
    const { path, store } = await open();
    const first = await commit(store, {});
    const other = new Database(path).exec("begin immediate");

    const waiting = commit(store, { previous_response_id: first });
    expect((await store.getResponse(first)).id).toBe(first);
    other.close();
    expect((await store.getResponse(await waiting)).previous_response_id).toBe(first);
  });

  it("fail after one wait for another program's lock, however many are queued", async () => {
    const { path, store } = await open();
    const other = new Database(path).exec("begin immediate");

    // If each waited its own five seconds, these would take far longer than a test may.
    const outcomes = await Promise.allSettled(numbered("q", 100).map(() => commit(store, {})));
    expect(new Set(outcomes.map(({ reason }) => reason.message))).toEqual(
      new Set(["Callsign's database failed, and nothing was saved: database is locked."]),
    );

    other.close();
    const id = await commit(store, {});
    expect(idsOf(rowsOf(path).responses)).toEqual([id]);
  });
});
