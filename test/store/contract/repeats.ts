import { expect, it } from "vitest";
import { commit, converse, entries, LONG_AGO, turnOf } from "../turns.ts";

const fingerprint = { body: "body", key: "key" };

export function repeatContract(open) {
  async function twoTenants() {
    const root = await open();
    return { root, store: root.forTenant("team"), other: root.forTenant("other") };
  }

  it("keeps one response for each tenant and key", async () => {
    const { store, other } = await twoTenants();
    const responseId = await commit(store, { fingerprint });
    expect(await other.findTurnByKey("key")).toBeUndefined();
    await commit(other, { fingerprint });

    await expect(commit(store, { fingerprint })).rejects.toMatchObject({ kind: "storageFailed" });
    expect(await store.findTurnByKey("key")).toEqual({ responseId, body: "body" });
    expect(await store.findTurnByKey("unknown")).toBeUndefined();
  });

  it("keeps a background run's key from its start to after its end", async () => {
    const { store } = await twoTenants();
    const turn = turnOf({ background: true, fingerprint });
    const found = { responseId: turn.response.id, body: "body" };

    await store.openRun(turn);
    expect(await store.findTurnByKey("key")).toEqual(found);
    await store.finishRun({ ...turn, fingerprint: undefined }, []);
    expect(await store.findTurnByKey("key")).toEqual(found);
  });

  it.each([
    ["is deleted", ({ store }, id) => store.deleteResponse(id)],
    ["expires", ({ root }) => root.expire(LONG_AGO + 1)],
  ])("frees the key of a response that %s, though another builds on it", async (_, remove) => {
    const stores = await twoTenants();
    const { store } = stores;
    const id = await commit(store, { fingerprint, created_at: LONG_AGO });
    await commit(store, { previous_response_id: id });
    await remove(stores, id);

    expect(await store.findTurnByKey("key")).toBeUndefined();
    const responseId = await commit(store, { fingerprint });
    expect(await store.findTurnByKey("key")).toMatchObject({ responseId });
  });

  it("finds the turn that a conversation ends with, and no earlier one", async () => {
    const { store, other } = await twoTenants();
    const conversation = await converse(store);
    const turn = (body, status) =>
      commit(store, { conversation, status, input: [body], fingerprint: { body } });
    expect(await store.findLatestTurn(conversation)).toBeUndefined();

    await turn("first");
    const responseId = await turn("second");
    await turn("third", "failed");
    expect(await store.findLatestTurn(conversation)).toEqual({ responseId, body: "second" });
    expect(await other.findLatestTurn(conversation)).toBeUndefined();

    await store.deleteResponse(responseId);
    expect(await store.findLatestTurn(conversation)).toBeUndefined();
    await turn("fourth");
    await store.appendToConversation(conversation, entries(["appended"]));
    expect(await store.findLatestTurn(conversation)).toBeUndefined();
  });

  it("gives a key's lock to one request of each tenant at a time", async () => {
    const { store, other } = await twoTenants();
    const held = await store.lockKey("key");

    expect(await store.lockKey("key")).toBeUndefined();
    await (await other.lockKey("key")).release();
    await held.release();
    await (await store.lockKey("key")).release();
  });
}
