import { inspect } from "node:util";
import pg from "pg";
import { expect, it } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { MIGRATIONS } from "../../src/store/sql/migrations.ts";
import { ADVISORY_LOCK_KEY } from "../../src/store/sql/postgres/schema.ts";
import { BACK_TO_VERSION_2, turnBack } from "../support/database.ts";
import { connect, describeWithPostgres, PASSWORD, query } from "../support/postgres.ts";
import { openReplica } from "./replicas.ts";
import { chainIds, commit, conversationIds, converse } from "./turns.ts";

const RELATIONS = "select oid, relname from pg_class union select oid, nspname from pg_namespace";

async function expectUsable(url) {
  const store = await openReplica(url);
  expect(await chainIds(store, await commit(store, { input: ["q"] }))).toEqual(["q"]);
}

describeWithPostgres("opening PostgreSQL", (server) => {
  async function databaseAfter(statements, { isOurs = false } = {}) {
    const url = await server.freshDatabase();
    if (isOurs) await (await openStore(url)).close();
    await query(url, statements);
    return url;
  }

  it("migrates once, and makes one key, for replicas that start together", async () => {
    const url = await server.freshDatabase();
    const replicas = await Promise.all([1, 2, 3, 4, 5].map(() => openReplica(url)));

    expect(new Set(replicas.map(({ root }) => root.sealKey.toString("hex"))).size).toBe(1);
    expect(await query(url, "select * from callsign.storage_version")).toEqual([
      { version: MIGRATIONS.length },
    ]);
  });

  it("says when it needs a password", async () => {
    await expect(openStore(server.url().replace(`:${PASSWORD}`, ""))).rejects.toThrow(
      "needs a password",
    );
  });

  it("lets no tenant's waiting deletions take the connections of the others", async () => {
    const url = await server.freshDatabase();
    const store = await openReplica(url);
    const holder = await connect(url);
    await holder.query("select pg_advisory_lock($1, hashtext('slow'))", [ADVISORY_LOCK_KEY]);
    const slow = store.root.forTenant("slow");
    const deletions = Promise.allSettled(
      Array.from({ length: 30 }, () => slow.deleteResponse("resp_none")),
    );

    expect(await chainIds(store, await commit(store, { input: ["q"] }))).toEqual(["q"]);
    await holder.end();
    expect(new Set((await deletions).map(({ reason }) => reason.status))).toEqual(new Set([404]));
  });

  it("migrates an older version whole", async () => {
    const url = await server.freshDatabase();
    const id = await converse(await openReplica(url), ["seed"]);
    await turnBack(url, BACK_TO_VERSION_2);

    const migrated = await openReplica(url);
    await commit(migrated, { conversation: id, input: ["q"] });
    expect(await conversationIds(migrated, id)).toEqual(["seed", "q"]);
  });

  it("leaves another router's tables of the same names alone", async () => {
    const url = await databaseAfter("create table responses as select 'theirs' as id");
    await expectUsable(url);

    expect(await query(url, "select * from responses")).toEqual([{ id: "theirs" }]);
  });

  it("leaves other users of pg their own reading of bigint", async () => {
    await expectUsable(await server.freshDatabase());
    expect(pg.types.getTypeParser(pg.types.builtins.INT8)("7")).toBe("7");
  });

  it("needs no more than a schema of its own, and says so to a user without one", async () => {
    const admin = await databaseAfter("create user modest password 'a/b#c'");
    const url = admin.replace(`admin:${PASSWORD}`, "modest:a%2Fb%23c");
    await expect(openStore(url)).rejects.toThrow(/CREATE SCHEMA callsign AUTHORIZATION/);

    await query(admin, "create schema callsign authorization modest");
    await expectUsable(url);
  });

  it.each([
    [
      "a newer version's",
      /newer Callsign.*Upgrade/,
      () => databaseAfter("update callsign.storage_version set version = 99", { isOurs: true }),
    ],
    [
      "another program's",
      /another program's tables/,
      () => databaseAfter("create schema callsign create table notes (text text)"),
    ],
    [
      "not in UTF-8",
      /encoding is LATIN1.*createdb/,
      () => server.freshDatabase("encoding 'LATIN1' template template0"),
    ],
  ])("refuses a database that is %s, and leaves it untouched", async (_, reason, make) => {
    const url = await make();
    const before = await query(url, `${RELATIONS} order by 1`);

    await expect(openStore(url)).rejects.toThrow(reason);
    expect(await query(url, `${RELATIONS} order by 1`)).toEqual(before);
  });

  it.each([
    ["a wrong password", /authentication failed/, (url) => url.replace("@", "-wrong@")],
    ["a missing database", /"postgres_gone" does not exist/, (url) => `${url}_gone`],
    ["a port out of range", /Invalid URL/, (url) => url.replace(/:\d+\//, ":99999/")],
    ["a server without TLS", /SSL/, (url) => `${url}?sslmode=verify-full&password=${PASSWORD}`],
  ])("names the fault but not the password for %s", async (_, reason, spoil) => {
    const error = await openStore(spoil(server.url())).catch((error) => error);

    expect(error.message).toMatch(/^Cannot open the database postgres:\/\/admin@127.0.0.1:/);
    expect(error.message).toMatch(reason);
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain(PASSWORD);
  });
});
