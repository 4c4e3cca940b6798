import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { exportCommand, importCommand } from "../../src/cli/transfer.ts";
import { openDatabase } from "../../src/store/open.ts";
import { BATCH_BYTES, readBatches } from "../../src/store/sql/bulk.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { NO_ROWS, rowsIn, temporaryDatabase } from "../support/database.ts";
import { describeWithPostgres, PASSWORD } from "../support/postgres.ts";
import { exported, fill, openFor, watchStderr } from "./transfers.ts";
import {
  chainIds,
  commit,
  conversationIds,
  converse,
  entries,
  message,
  numbered,
} from "./turns.ts";

async function expectMoved(source, target) {
  const stderr = watchStderr();
  const from = await openFor(source);
  const { conversation, marked, leaf } = await fill(from);
  await converse(from.forTenant("team"), numbered("many", 1200));
  await from.forTenant("team").deleteConversationItem(conversation, "last");
  const file = await exported(source);
  await importCommand(target, file);

  expect(await rowsIn(target)).toEqual(await rowsIn(source));
  expect(stderr.text()).toMatch(/Exporting: .*Exported 3 conv.*Importing: 1 of 1,2.*Imported 3 /s);
  expect(stderr.text()).not.toContain(PASSWORD);

  const to = await openFor(target);
  const team = to.forTenant("team");
  const next = await commit(team, { previous_response_id: leaf, input: ["q3"] });
  await converse(team);
  await commit(team, { conversation, input: ["later"] });
  expect(to.sealKey).toEqual(from.sealKey);
  expect(await chainIds(team, next)).toEqual(["q1", "a1", "q2", "q3"]);
  expect(await chainIds(team, marked)).toEqual(["seed"]);
  expect(await conversationIds(team, conversation)).toEqual(["seed", "later"]);
}

/** The newest item is gone, and only a response's mark still tells its `seq`. */
async function expectMarkRespected(target) {
  watchStderr();
  const source = temporaryDatabase();
  const from = (await openFor(source)).forTenant("team");
  const conversation = await converse(from, ["gone"]);
  const marked = await commit(from, { conversation });
  await from.deleteConversationItem(conversation, "gone");
  await importCommand(target, await exported(source));

  const to = (await openFor(target)).forTenant("team");
  await to.appendToConversation(conversation, entries(["later"]));
  expect(await chainIds(to, marked)).toEqual([]);
}

async function expectSnapshot(source) {
  const stderr = watchStderr();
  const store = await openFor(source);
  await fill(store);
  const before = await rowsIn(source);

  // The first progress line comes before any conversation or response has been read.
  let writing;
  stderr.onWrite(() => {
    writing ??= fill(store);
  });
  const file = await exported(source);
  await writing;
  const target = temporaryDatabase();
  await importCommand(target, file);

  expect(await rowsIn(source)).not.toEqual(before);
  expect(await rowsIn(target)).toEqual(before);
}

describe("a transfer", () => {
  it("moves everything from SQLite to SQLite", () =>
    expectMoved(temporaryDatabase(), temporaryDatabase()));

  it("keeps new items out of old chains", () => expectMarkRespected(temporaryDatabase()));

  it("exports one moment of a file that is being written", () =>
    expectSnapshot(temporaryDatabase()));

  it("reads large rows in batches that are bounded by bytes", async () => {
    const path = temporaryDatabase();
    const large = numbered("m", 5).map((id) => message(id, "x".repeat(BATCH_BYTES / 2)));
    await converse((await openFor(path)).forTenant("team"), large);
    const database = await openDatabase(path, "export");
    onTestFinished(() => database.close());

    const sizes = [];
    for await (const rows of readBatches(database.db, "items")) sizes.push(rows.length);
    expect(sizes).toEqual([2, 2, 1]);
  });

  it("replaces an older export with a file for its owner alone, and leaves no other", async () => {
    watchStderr();
    const [source, file] = [temporaryDatabase(), join(temporaryFolder(), "backup.jsonl")];
    await openFor(source);
    writeFileSync(file, "older", { mode: 0o644 });
    await exportCommand(source, file);

    expect(readFileSync(file, "utf8")).toMatch(/^\{"format":"callsign-export"/);
    expect(statSync(file).mode & 0o077).toBe(0);
    expect(readdirSync(dirname(file))).toEqual(["backup.jsonl"]);
  });

  it("refuses a source that is missing, and creates nothing", async () => {
    const source = temporaryDatabase();
    await expect(exportCommand(source, `${source}.jsonl`)).rejects.toThrow(/no such file.*--db/);
    expect(readdirSync(dirname(source))).toEqual([]);
  });

  it("refuses to write over the database, or over a folder", async () => {
    const source = temporaryDatabase();
    await fill(await openFor(source));
    const before = await rowsIn(source);
    mkdirSync(`${source}.d`);

    await expect(exportCommand(source, source)).rejects.toThrow(/the database itself/);
    await expect(exportCommand(source, `${source}-wal`)).rejects.toThrow(/the database itself/);
    await expect(exportCommand(source, `${source}.d`)).rejects.toThrow(/is a folder/);
    expect(await rowsIn(source)).toEqual(before);
  });

  it("refuses to write over another database, as when the two are swapped", async () => {
    const [source, other] = [temporaryDatabase(), temporaryDatabase()];
    await openFor(source);
    await fill(await openFor(other));
    const before = await rowsIn(other);

    await expect(exportCommand(source, other)).rejects.toThrow(/it is a database/);
    for (const suffix of ["-wal", "-shm", "-journal", "-lock"]) {
      await expect(exportCommand(source, other + suffix)).rejects.toThrow(/part of a database/);
    }
    expect(await rowsIn(other)).toEqual(before);
  });
});

describeWithPostgres("a transfer with PostgreSQL", (server) => {
  const PLACES = { SQLite: temporaryDatabase, PostgreSQL: () => server.freshDatabase() };

  it.each([
    ["SQLite", "PostgreSQL"],
    ["PostgreSQL", "SQLite"],
    ["PostgreSQL", "PostgreSQL"],
  ])("moves everything from %s to %s", async (source, target) =>
    expectMoved(await PLACES[source](), await PLACES[target]()),
  );

  it("keeps new items out of old chains", async () =>
    expectMarkRespected(await server.freshDatabase()));

  it("exports one moment of a database that is being written", async () =>
    expectSnapshot(await server.freshDatabase()));

  it("refuses a source that Callsign has never used", async () => {
    const file = join(temporaryFolder(), "backup.jsonl");
    await expect(exportCommand(await server.freshDatabase(), file)).rejects.toThrow(/never used/);
  });

  it("leaves no row and no key of a file that is cut short, and then takes a whole one", async () => {
    watchStderr();
    const [source, target] = [temporaryDatabase(), await server.freshDatabase()];
    await fill(await openFor(source));
    const file = await exported(source);
    const { sealKey } = await openFor(target);
    writeFileSync(`${file}.cut`, readFileSync(file, "utf8").replace(/.*\n$/, ""));

    await expect(importCommand(target, `${file}.cut`)).rejects.toThrow(/cut short/);
    expect(await rowsIn(target)).toEqual(NO_ROWS);
    expect((await openFor(target)).sealKey).toEqual(sealKey);

    await importCommand(target, file);
    await expect(importCommand(target, file)).rejects.toThrow(/already holds/);
    expect(await rowsIn(target)).toEqual(await rowsIn(source));
  });
});
