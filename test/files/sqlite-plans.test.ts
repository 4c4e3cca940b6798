import { expect, it, onTestFinished, vi } from "vitest";
import { SqliteConnection } from "../../src/store/sql/sqlite/connection.ts";
import { eventually, startWithEmbedder } from "./support.ts";

const GROWING =
  /^SCAN (files|file_pieces|vector_stores|store_files|chunks|chunk_vectors|list_positions)\b/;
/** These partial indexes hold only the rows that wait for work. */
const WAITING = /store_files_(queue|leftovers)/;
/** This would look up each match of a keyword once for every file that is searched. */
const FOR_EACH_FILE = /chunks_words .*store_file=/;

it("no statement of a file's life reads a whole table of SQLite's", async () => {
  // In memory every statement runs on this thread, where it can be seen.
  const run = vi.spyOn(SqliteConnection.prototype, "run");
  const { callsign } = await startWithEmbedder(":memory:");
  onTestFinished(() => run.mockRestore());
  run.mockClear();

  const { sdk } = callsign;
  const store = await callsign.storeOf({ a: "A car.", b: "A seal." });
  await callsign.search(store, "car", { filters: { type: "ne", key: "a", value: 1 } });
  await sdk.vectorStores.files.list(store.id, { filter: "completed" });
  await sdk.files.content(store.ids.a);
  await sdk.files.delete(store.ids.a);
  await sdk.files.list({ after: store.ids.a });
  await sdk.vectorStores.delete(store.id);
  await eventually(async () => (await sdk.vectorStores.list()).data).toEqual([]);

  const [{ file }] = run.mock.contexts;
  const statements = [...new Map(run.mock.calls)].filter(([sql]) => !/^(begin|commit)/.test(sql));
  const scans = statements.flatMap(([sql, parameters]) =>
    file
      .prepare(`explain query plan ${sql}`)
      .all(parameters)
      .filter(
        ({ detail }) =>
          (GROWING.test(detail) && !WAITING.test(detail)) || FOR_EACH_FILE.test(detail),
      )
      .map(({ detail }) => `${detail}: ${sql}`),
  );
  expect(statements.length).toBeGreaterThan(50);
  expect(scans).toEqual([]);
});
