import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { MIGRATIONS } from "../../src/store/sql/migrations.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { BACK_TO_VERSION_2, temporaryDatabase, withDatabase } from "../support/database.ts";
import { chainIds, commit, conversationIds, converse, LONG_AGO } from "./turns.ts";

const NEWER = `pragma user_version = ${MIGRATIONS.length + 1}`;

async function ourDatabase() {
  const path = temporaryDatabase();
  await (await openStore(path)).close();
  return path;
}

/** What a crash would leave of the database just after these statements. */
function crashAfter(source, statements, suffix) {
  const path = temporaryDatabase();
  withDatabase(source, (file) => {
    file.exec(statements);
    for (const each of ["", suffix]) copyFileSync(source + each, path + each);
  });
  return path;
}

/** Each file beside the database, but for the shared memory index, which holds no data. */
function filesAround(path) {
  const names = readdirSync(dirname(path)).filter((name) => !name.endsWith("-shm"));
  return names.map((name) => [name, readFileSync(join(dirname(path), name), "base64")]);
}

function madeBy(statements, path = temporaryDatabase()) {
  withDatabase(path, (file) => file.exec(statements));
  return path;
}

function holding(text) {
  const path = temporaryDatabase();
  writeFileSync(path, text);
  return path;
}

describe("an SQLite file", () => {
  it("holds everything after reopening, except locks", async () => {
    const path = temporaryDatabase();
    const before = await openStore(path);
    const conversation = await converse(before.forTenant("team"), ["seed"]);
    const first = await commit(before.forTenant("team"), { conversation, input: ["q1"] });
    await before.forTenant("team").lockConversation(conversation);
    await before.close();

    const after = await openStore(path);
    const store = after.forTenant("team");
    await store.lockConversation(conversation);
    await commit(store, { conversation, input: ["q2"] });
    expect(await chainIds(store, first)).toEqual(["seed", "q1"]);
    expect(await conversationIds(store, conversation)).toEqual(["seed", "q1", "q2"]);
    await after.close();
  });

  it("holds a committed turn after a crash", async () => {
    const [source, copy] = [temporaryDatabase(), temporaryDatabase()];
    const running = await openStore(source);
    const id = await commit(running.forTenant("team"), { input: ["q"] });
    for (const suffix of ["", "-wal"]) copyFileSync(source + suffix, copy + suffix);
    await running.close();

    const store = await openStore(copy);
    expect(await chainIds(store.forTenant("team"), id)).toEqual(["q"]);
    await store.close();
  });

  it("of storage version 1 is migrated whole, and keeps the key that it is given", async () => {
    const path = temporaryDatabase();
    const before = await openStore(path);
    const id = await commit(before.forTenant("team"), { input: ["q"] });
    await before.close();
    madeBy(`${BACK_TO_VERSION_2}; drop table secrets; pragma user_version = 1`, path);

    const migrated = await openStore(path);
    expect(await chainIds(migrated.forTenant("team"), id)).toEqual(["q"]);
    await migrated.close();

    const reopened = await openStore(path);
    expect(reopened.sealKey).toEqual(migrated.sealKey);
    await reopened.close();
  });

  it("of storage version 2 is migrated whole, and its conversations count as active", async () => {
    const path = temporaryDatabase();
    const before = await openStore(path);
    const conversation = await converse(before.forTenant("team"), ["seed"]);
    await commit(before.forTenant("team"), { created_at: LONG_AGO });
    await before.close();
    madeBy(BACK_TO_VERSION_2, path);

    const migrated = await openStore(path);
    expect(await migrated.expire(LONG_AGO + 1)).toEqual({ responses: 1, conversations: 0 });
    expect(await conversationIds(migrated.forTenant("team"), conversation)).toEqual(["seed"]);
    expect(await migrated.expire(LONG_AGO * 2)).toEqual({ responses: 0, conversations: 1 });
    await migrated.close();
  });

  it("is created with its folders, for its owner alone", async () => {
    const path = join(temporaryFolder(), "a b", "ü", "callsign.db");
    const store = await openStore(path);
    expect([path, `${path}-wal`].map((each) => statSync(each).mode & 0o077)).toEqual([0, 0]);
    await store.close();
  });

  it("may be empty at first, as a mounted file is", async () => {
    const store = await openStore(holding(""));
    const team = store.forTenant("team");
    expect(await chainIds(team, await commit(team, { input: ["q"] }))).toEqual(["q"]);
    await store.close();
  });

  const FOREIGN = /another program.*--db/;
  const HALF_WRITTEN = `create table notes (text); pragma cache_size = 1; begin;
    insert into notes values (zeroblob(500000))`;

  it.each([
    [
      "a newer version's",
      /newer Callsign.*Upgrade/,
      async () => madeBy(NEWER, await ourDatabase()),
    ],
    [
      "a newer version's with a pending log",
      /newer Callsign/,
      async () => crashAfter(await ourDatabase(), NEWER, "-wal"),
    ],
    ["another program's", FOREIGN, () => madeBy("create table notes (text)")],
    ["another program's without tables", FOREIGN, () => madeBy("pragma application_id = 7")],
    [
      "another program's with a pending log",
      FOREIGN,
      () => crashAfter(temporaryDatabase(), "pragma journal_mode=wal; create table n (t)", "-wal"),
    ],
    [
      "another program's in the middle of a write",
      FOREIGN,
      () => crashAfter(temporaryDatabase(), HALF_WRITTEN, "-journal"),
    ],
    ["a text file", /not an SQLite database.*--db/, () => holding("port: 30000\n".repeat(50))],
    ["a file of one byte", /not an SQLite database.*--db/, () => holding("7")],
  ])("is refused and left byte for byte as it was when it is %s", async (_, reason, make) => {
    const path = await make();
    const before = filesAround(path);

    const { message } = await openStore(path).catch((error) => error);
    expect(message).toContain(path);
    expect(message).toMatch(reason);
    expect(filesAround(path)).toEqual(before);
  });

  it("is left as it was when a link leads to a newer version's with a pending log", async () => {
    const path = crashAfter(await ourDatabase(), NEWER, "-wal");
    const link = temporaryDatabase();
    symlinkSync(path, link);
    const before = filesAround(path);

    await expect(openStore(link)).rejects.toThrow(/newer Callsign/);
    expect(filesAround(path)).toEqual(before);
  });

  it("is refused when it is a folder", async () => {
    const path = temporaryDatabase();
    mkdirSync(path);
    await expect(openStore(path)).rejects.toThrow(/is a folder.*--db/);
  });
});
