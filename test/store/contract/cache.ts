import { expect, it } from "vitest";
import {
  chainIds,
  commit,
  conversationIds,
  converse,
  entries,
  LONG_AGO,
  message,
  turnOf,
} from "../turns.ts";

function expectSame(actual, expected) {
  expect(actual).toHaveLength(expected.length);
  for (const [at, entry] of expected.entries()) expect(actual[at]).toBe(entry);
}

export function cacheContract(open) {
  async function openTenant() {
    const root = await open();
    return { root, store: root.forTenant("team") };
  }

  it("gives a chain's entries again, with those of each turn, on every branch", async () => {
    const { store } = await openTenant();
    const previous_response_id = await commit(store, { input: ["q1"], output: ["a1"] });
    const stored = await store.loadChain(previous_response_id);
    const [left, right] = ["left", "right"].map((id) =>
      turnOf({ previous_response_id, stored, input: [id], output: [`${id}-a`] }),
    );
    await store.commitTurn(left);
    await store.openRun(right);
    await store.finishRun(right, []);

    for (const { response, input, output } of [left, right]) {
      expectSame(await store.loadChain(response.id), [...stored, ...input, ...output]);
    }
    expectSame(await store.loadChain(previous_response_id), stored);
  });

  it("gives a conversation's entries again, with those that joined it", async () => {
    const { store } = await openTenant();
    const conversation = await converse(store, ["seed"]);
    const stored = await store.loadConversation(conversation);
    const turn = turnOf({ conversation, stored, input: ["q"], output: ["a"] });
    const appended = entries(["more"]);
    await store.commitTurn(turn);
    await commit(store, { conversation, status: "failed", input: ["lost"] });
    await store.appendToConversation(conversation, appended);

    const all = [...stored, ...turn.input, ...turn.output, ...appended];
    expectSame(await store.loadConversation(conversation), all);
  });

  it("shares one copy among loads that come together", async () => {
    const { store } = await openTenant();
    const id = await commit(store, { input: ["q"] });
    const [first, second] = await Promise.all([store.loadChain(id), store.loadChain(id)]);
    expectSame(second, first);
  });

  it("gives another tenant nothing that is cached", async () => {
    const { root, store } = await openTenant();
    const conversation = await converse(store, ["seed"]);
    const id = await commit(store, { conversation });
    const loaded = [await store.loadChain(id), await store.loadConversation(conversation)];

    const other = root.forTenant("other");
    expect(await other.loadChain(id)).toBeUndefined();
    await expect(other.loadConversation(conversation)).rejects.toMatchObject({ kind: "notFound" });
    expectSame(await store.loadChain(id), loaded[0]);
  });

  it("takes a deleted item out of the conversation and of the chains that start in it", async () => {
    const { store } = await openTenant();
    const conversation = await converse(store, ["seed", "kept"]);
    const inside = await commit(store, { conversation, input: ["q"] });
    const stored = await store.loadChain(inside);
    const child = await commit(store, { previous_response_id: inside, stored, input: ["next"] });
    await store.loadConversation(conversation);
    await store.deleteConversationItem(conversation, "seed");

    expect(await conversationIds(store, conversation)).toEqual(["kept", "q"]);
    expect(await chainIds(store, child)).toEqual(["kept", "q", "next"]);
  });

  it.each([
    ["is deleted", ({ store }, id) => store.deleteResponse(id)],
    ["expires", ({ root }) => root.expire(LONG_AGO + 1)],
  ])("keeps nothing of a chain once one of its branches %s", async (_, remove) => {
    const stores = await openTenant();
    const { store } = stores;
    const parent = await commit(store, { input: ["q"] });
    const stored = await store.loadChain(parent);
    const id = await commit(store, { previous_response_id: parent, stored, created_at: LONG_AGO });
    await remove(stores, id);

    expect((await store.loadChain(parent))[0]).not.toBe(stored[0]);
    expect(await store.loadChain(id)).toBeUndefined();
  });

  it("holds a cached history to the limit on its size, to the byte", async () => {
    const { store } = await openTenant();
    const parent = await commit(store, { input: ["q"] });
    const stored = await store.loadChain(parent);
    const input = [message("short", '語"\n'), message("long", '語"\n'.repeat(100_000))];
    const id = await commit(store, { previous_response_id: parent, stored, input });

    const all = [...stored, ...input];
    const bytes = Buffer.byteLength(all.map(({ item }) => JSON.stringify(item)).join(""));
    expectSame(await store.loadChain(id, bytes), all);
    await expect(store.loadChain(id, bytes - 1)).rejects.toMatchObject({ kind: "limitExceeded" });
  });

  it("gives up the history that was used longest ago when its room shrinks", async () => {
    const { root, store } = await openTenant();
    const room = { bytes: 50_000, onShrink: (listener) => Object.assign(room, { listener }) };
    root.cacheHistories(room);
    const big = () => commit(store, { input: [message("q", "x".repeat(10_000))] });
    const [old, recent] = [await big(), await big()];
    const [[first], [second]] = [await store.loadChain(old), await store.loadChain(recent)];

    room.bytes = 25_000;
    room.listener();
    expect((await store.loadChain(recent))[0]).toBe(second);
    expect((await store.loadChain(old))[0]).not.toBe(first);
  });
}
