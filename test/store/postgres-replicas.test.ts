import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { exportCommand, importCommand } from "../../src/cli/transfer.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { NO_ROWS, rowsIn } from "../support/database.ts";
import { describeWithPostgres, query } from "../support/postgres.ts";
import { eventually, gateCommits, openReplica, startNetwork } from "./replicas.ts";
import { chainIds, commit, conversationIds, converse, entries, LONG_AGO, turnOf } from "./turns.ts";

const LOCKED = { kind: "conversationLocked" };
const RUN_OUT = "update callsign.leases set expires_at = now() - interval '1 second'";

describeWithPostgres("two replicas on PostgreSQL", (server) => {
  async function openTwo(timing) {
    const url = await server.freshDatabase();
    return { url, one: await openReplica(url, timing), other: await openReplica(url, timing) };
  }

  it("continue each other's chains and conversations at once", async () => {
    const { one, other } = await openTwo();
    const conversation = await converse(one);
    let last;
    for (const [at, replica] of [one, other, one, other].entries()) {
      last = await commit(replica, { previous_response_id: last, input: [`r${at}`] });
      const lease = await replica.lockConversation(conversation);
      await commit(lease.store, { conversation, input: [`c${at}`] });
      await lease.release();
    }

    expect(await chainIds(one, last)).toEqual(["r0", "r1", "r2", "r3"]);
    expect(await conversationIds(one, conversation)).toEqual(["c0", "c1", "c2", "c3"]);
  });

  it("never use a cached history that the other has changed", async () => {
    const { one, other } = await openTwo();
    const conversation = await converse(one, ["seed", "kept"]);
    const inside = await commit(one, { conversation, input: ["q"] });
    const histories = async () => [
      await conversationIds(one, conversation),
      await chainIds(one, inside),
    ];
    await histories();

    await other.appendToConversation(conversation, entries(["theirs"]));
    await commit(one, { conversation, input: ["ours"] });
    expect((await histories())[0]).toEqual(["seed", "kept", "q", "theirs", "ours"]);

    await other.deleteConversationItem(conversation, "seed");
    expect(await histories()).toEqual([
      ["kept", "q", "theirs", "ours"],
      ["kept", "q"],
    ]);

    await other.deleteResponse(inside);
    await other.deleteConversation(conversation);
    expect(await one.loadChain(inside)).toBeUndefined();
    await expect(one.loadConversation(conversation)).rejects.toMatchObject({ kind: "notFound" });
  });

  it("see a change by a replica of an older release, which knows no revisions", async () => {
    const { url, one } = await openTwo();
    const conversation = await converse(one, ["seed", "kept"]);
    await one.loadConversation(conversation);

    await query(
      url,
      "update callsign.conversations set updated_at = updated_at; delete from callsign.items where id = 'seed'",
    );
    expect(await conversationIds(one, conversation)).toEqual(["kept"]);
  });

  it("use nothing that was cached of a commit which the database has lost", async () => {
    const { url, one, other } = await openTwo();
    const conversation = await converse(one, ["seed"]);
    await one.loadConversation(conversation);
    const [{ revision }] = await query(url, "select revision from callsign.conversations");
    await one.appendToConversation(conversation, entries(["lost"]));

    await query(
      url,
      `delete from callsign.items where id = 'lost'; update callsign.conversations set revision = ${revision}`,
    );
    await other.appendToConversation(conversation, entries(["kept"]));
    expect(await conversationIds(one, conversation)).toEqual(["seed", "kept"]);
  });

  it("free the key of a response that a replica of an older release has deleted", async () => {
    const { url, one } = await openTwo();
    const keyed = () => ({ ...turnOf({ input: ["q"] }), fingerprint: { body: "b", key: "k" } });
    await one.commitTurn(keyed());
    await query(url, "update callsign.responses set deleted = 1");
    expect(await one.findTurnByKey("k")).toBeUndefined();

    const again = keyed();
    await one.commitTurn(again);
    expect((await one.findTurnByKey("k")).responseId).toBe(again.response.id);
  });

  it("use nothing that was cached before an import", async () => {
    const { url, one, other } = await openTwo();
    const id = await commit(one, { input: ["secret"] });
    await one.loadChain(id);

    const file = join(temporaryFolder(), "export.jsonl");
    await exportCommand(url, file);
    writeFileSync(file, readFileSync(file, "utf8").replaceAll('"id":"secret"', '"id":"redacted"'));
    await other.deleteResponse(id);
    await importCommand(url, file);
    expect(await chainIds(one, id)).toEqual(["redacted"]);
  });

  it("admit one writer, who holds no connection meanwhile", async () => {
    const { url, one, other } = await openTwo();
    const id = await converse(one);
    const tries = await Promise.allSettled([one, other].map((each) => each.lockConversation(id)));

    expect(tries.flatMap(({ reason }) => reason ?? [])).toMatchObject([LOCKED]);
    const many = await Promise.all(Array.from({ length: 30 }, () => converse(one)));
    await Promise.all(many.map((each) => one.lockConversation(each)));
    expect(await query(url, "select from callsign.leases")).toHaveLength(31);
  });

  it("keep a lease beyond its term, for as long as its holder lives", async () => {
    const { url, one } = await openTwo({ lease: 400 });
    await one.lockConversation(await converse(one));
    const [first] = await query(url, "select expires_at from callsign.leases");

    const renewed = "select from callsign.leases where expires_at > now() and now() > $1";
    await eventually(async () => {
      expect(await query(url, renewed, [first.expires_at])).toHaveLength(1);
    });
  });

  it("take over from a holder that has gone silent, which then cannot commit", async () => {
    const url = await server.freshDatabase();
    const network = await startNetwork(url);
    const [one, other] = [await openReplica(network.url, { lease: 400 }), await openReplica(url)];
    const conversation = await converse(one);
    const lost = await one.lockConversation(conversation);

    network.state = "down";
    const taken = await eventually(() => other.lockConversation(conversation));
    network.state = "up";

    await expect(commit(lost.store, { conversation, input: ["stale"] })).rejects.toMatchObject({
      kind: "storageFailed",
      message: expect.stringContaining("Another request took the conversation"),
    });
    await lost.release();
    await commit(taken.store, { conversation, input: ["fresh"] });
    expect((await rowsIn(url)).items).toMatchObject([{ id: "fresh" }]);
  });

  it("let a lease commit that ran out but was not taken, and make a taker wait for it", async () => {
    const { url, one, other } = await openTwo({ lease: 3_600_000 });
    const conversation = await converse(one);
    const lease = await one.lockConversation(conversation);
    await query(url, RUN_OUT);
    const gate = await gateCommits(url, "insert", "responses");

    const committing = commit(lease.store, { conversation, input: ["late"] });
    await gate.blocked(1);
    const taking = other.lockConversation(conversation);
    await gate.blocked(2);
    await gate.open();

    expect(await conversationIds((await taking).store, conversation)).toEqual(["late"]);
    await committing;
  });

  it("keep a turn's context when its parent's deletion commits first", async () => {
    const { url, one, other } = await openTwo();
    const parent = await commit(one, { input: ["q1"] });
    const stored = await one.loadChain(parent);
    const gate = await gateCommits(url, "delete", "responses");

    const deleting = other.deleteResponse(parent);
    await gate.blocked(1);
    const committing = commit(one, { previous_response_id: parent, stored, input: ["q2"] });
    await gate.blocked(2);
    await gate.open();
    await deleting;

    expect(await chainIds(one, await committing)).toEqual(["q1", "q2"]);
  });

  it.each([
    [
      "parent",
      "previous_response_id",
      "deleteResponse",
      (store) => commit(store, { input: ["q1"] }),
    ],
    ["conversation", "conversation", "deleteConversation", (store) => converse(store, ["q1"])],
  ])("keep a turn's context when it commits as its %s is deleted", async (_, link, erase, make) => {
    const { url, one, other } = await openTwo();
    const source = await make(one);
    const gate = await gateCommits(url, "insert", "responses");

    const committing = commit(one, { [link]: source, input: ["q2"] });
    await gate.blocked(1);
    const deleting = other[erase](source);
    await gate.blocked(2);
    await gate.open();
    const [id] = await Promise.all([committing, deleting]);

    expect(await chainIds(one, id)).toEqual(["q1", "q2"]);
    await one.deleteResponse(id);
    expect(await rowsIn(url)).toEqual(NO_ROWS);
  });

  it("write nothing into a conversation that is being deleted", async () => {
    const { url, one, other } = await openTwo();
    const conversation = await converse(one);
    await commit(one, { conversation });
    const gate = await gateCommits(url, "update", "conversations");

    const deleting = other.deleteConversation(conversation);
    await gate.blocked(1);
    const changes = Promise.allSettled([
      one.updateConversation(conversation, { note: "secret" }),
      one.appendToConversation(conversation, entries(["secret"])),
    ]);
    await gate.blocked(3);
    await gate.open();
    await deleting;

    expect((await changes).map(({ reason }) => reason?.kind)).toEqual(["notFound", "notFound"]);
    expect(JSON.stringify(await rowsIn(url))).not.toContain("secret");
  });

  it("erase a deleted parent whose last two children are deleted at once", async () => {
    const { url, one, other } = await openTwo();
    const parent = await commit(one, { input: ["q"] });
    const fork = () => commit(one, { previous_response_id: parent });
    const [left, right] = [await fork(), await fork()];
    await one.deleteResponse(parent);
    const gate = await gateCommits(url, "delete", "responses");

    const deletions = Promise.all([one.deleteResponse(left), other.deleteResponse(right)]);
    await gate.blocked(2);
    await gate.open();
    await deletions;

    expect(await rowsIn(url)).toEqual(NO_ROWS);
  });

  it("expire the same rows at once, and count each only once", async () => {
    const { url, one, other } = await openTwo();
    let last;
    for (let turn = 0; turn < 20; turn++) {
      last = await commit(one, { previous_response_id: last, created_at: LONG_AGO, input: ["q"] });
    }
    await converse(one, ["seed"]);

    const [first, second] = await Promise.all(
      [one, other].map(({ root }) => root.expire(LONG_AGO + 1)),
    );
    expect(first.responses + second.responses).toBe(20);
    expect(first.conversations + second.conversations).toBe(1);
    expect(await rowsIn(url)).toEqual(NO_ROWS);
  });
});
