import { inspect } from "node:util";
import { describe, expect, it } from "vitest";
import { rowsIn } from "../support/database.ts";
import { describeWithPostgres, PASSWORD, query } from "../support/postgres.ts";
import { eventually, gateCommits, openReplica, startNetwork } from "./replicas.ts";
import { chainIds, commit, conversationIds, converse, entries } from "./turns.ts";

const failure = (pattern) => ({ kind: "storageFailed", message: expect.stringMatching(pattern) });

/** Each change, with the ids of the items that the database holds after it. */
const CHANGES = [
  [
    "a turn",
    "seed old new",
    (store, conversation) => commit(store, { conversation, input: ["new"] }),
  ],
  ["a new conversation", "seed old new", (store) => converse(store, ["new"])],
  ["an append", "seed old new", (store, id) => store.appendToConversation(id, entries(["new"]))],
  ["new metadata", "seed old", (store, id) => store.updateConversation(id, { a: "b" })],
  ["an item's deletion", "old", (store, id) => store.deleteConversationItem(id, "seed")],
  ["a conversation's deletion", "old", (store, id) => store.deleteConversation(id)],
  ["a response's deletion", "seed", (store, _, response) => store.deleteResponse(response)],
];

describeWithPostgres("a PostgreSQL that fails", (server) => {
  async function openBehindNetwork(timing) {
    const url = await server.freshDatabase();
    const network = await startNetwork(url);
    return { url, network, store: await openReplica(network.url, timing) };
  }

  it("fails every call while it is dead, and then has every turn and every lease", async () => {
    const store = await openReplica(await server.freshDatabase());
    const first = await commit(store, { input: ["q1"] });
    const [conversation, other] = [await converse(store), await converse(store)];
    const running = await store.lockConversation(conversation);
    const ended = await store.lockConversation(other);
    await server.kill();

    for (const call of [
      () => store.root.ping(),
      () => store.getResponse(first),
      () => store.lockConversation(other),
      () => commit(store, { previous_response_id: first, input: ["lost"] }),
    ]) {
      const error = await call().catch((error) => error);
      expect(error).toMatchObject(failure(/nothing was saved: \w/));
      expect(inspect(error, { depth: null, showHidden: true })).not.toContain(PASSWORD);
    }
    await ended.release();
    await server.start();

    await store.root.ping();
    await store.lockConversation(other);
    await commit(running.store, { conversation, input: ["slow"] });
    const next = await commit(store, { previous_response_id: first, input: ["q2"] });
    expect(await chainIds(store, next)).toEqual(["q1", "q2"]);
    expect(await conversationIds(store, conversation)).toEqual(["slow"]);
  });

  it("gets a release later that it missed", async () => {
    const { url, network, store } = await openBehindNetwork({ lease: 400 });
    const lease = await store.lockConversation(await converse(store));
    network.state = "down";
    await lease.release();
    expect(await query(url, "select from callsign.leases")).toHaveLength(1);

    network.state = "up";
    await eventually(async () => {
      expect(await query(url, "select from callsign.leases")).toEqual([]);
    });
  });

  it("is given up on when it stops answering, and used again when it answers", async () => {
    const { network, store } = await openBehindNetwork({ connect: 1000, statement: 1000 });
    network.state = "silent";
    await expect(commit(store, { input: ["lost"] })).rejects.toMatchObject(failure(/no answer/));
    await expect(store.root.ping()).rejects.toMatchObject(failure(/timeout/));

    network.state = "up";
    expect(await chainIds(store, await commit(store, { input: ["q"] }))).toEqual(["q"]);
  });

  it("costs nothing when it ends a session in the middle of a transaction", async () => {
    const url = await server.freshDatabase();
    const store = await openReplica(url);
    const conversation = await converse(store);
    const gate = await gateCommits(url, "update", "conversations");
    const first = store.updateConversation(conversation, {});
    await gate.blocked(1);
    const second = commit(store, { conversation, input: ["q"] });
    await gate.blocked(2);

    await query(url, "select pg_terminate_backend(pid) from pg_locks where not granted");
    await gate.open();
    await Promise.all([first, second]);
    expect(await conversationIds(store, conversation)).toEqual(["q"]);
  });

  describe.each([
    ["reaches it", true],
    ["does not reach it", false],
  ])("with a connection lost at a commit that %s", (_, isDelivered) => {
    it.each(CHANGES)("makes %s exactly once", async (_, expected, change) => {
      const { url, network, store } = await openBehindNetwork();
      const conversation = await converse(store, ["seed"]);
      const response = await commit(store, { input: ["old"] });
      const lease = await store.lockConversation(conversation);

      network.cutAtCommit(isDelivered);
      await change(lease.store, conversation, response);
      expect(network.hasCut()).toBe(true);
      expect((await rowsIn(url)).items.map(({ id }) => id)).toEqual(expected.split(" "));
    });
  });

  it.each([CHANGES[0], CHANGES[2]])(
    "makes %s once, though its unanswered commit is slower than the retry",
    async (_, __, change) => {
      const { url, network, store } = await openBehindNetwork();
      const conversation = await converse(store);
      const gate = await gateCommits(url, "insert", "items");

      network.cutAtCommit(true);
      const changing = change(store, conversation);
      await gate.blocked(2);
      await gate.open();
      await changing;
      expect(await conversationIds(store, conversation)).toEqual(["new"]);
    },
  );

  it("is not said to have saved nothing when that cannot be known", async () => {
    const { url, network, store } = await openBehindNetwork();
    network.cutAtCommit(true, "down");

    await expect(commit(store, { input: ["q"] })).rejects.toMatchObject(failure(/unknown whether/));
    expect((await rowsIn(url)).items).toMatchObject([{ id: "q" }]);
  });
});
