import { expect, it } from "vitest";
import { chainIds, commit, conversationIds, converse, entries, numbered } from "../turns.ts";

const LOCKED = { kind: "conversationLocked", body: { param: "conversation" } };

export function conversationContract(open) {
  it("returns a conversation as it was created, and replaces its metadata whole", async () => {
    const store = await open();
    const id = await converse(store, [], { a: "1", b: "2" });
    const fixed = { id, object: "conversation", created_at: 1_700_000_000 };
    expect(await store.getConversation(id)).toEqual({ ...fixed, metadata: { a: "1", b: "2" } });

    const updated = { ...fixed, metadata: { c: "3" } };
    expect(await store.updateConversation(id, { c: "3" })).toEqual(updated);
    expect(await store.getConversation(id)).toEqual(updated);
  });

  it("orders items by their arrival, whether they came by append or in a turn", async () => {
    const store = await open();
    const conversation = await converse(store, ["z", "y"]);
    await converse(store, ["elsewhere"]);
    await commit(store, { conversation, input: ["x"], output: ["w"] });
    await store.appendToConversation(conversation, entries(["v", "u"]));

    expect(await conversationIds(store, conversation)).toEqual([..."zyxwvu"]);
  });

  it.each([
    ["completed", ["seed", "q", "a"]],
    ["incomplete", ["seed", "q", "a"]],
    ["failed", ["seed"]],
    ["cancelled", ["seed"]],
  ])("after a %s turn holds %j, and the turn's chain holds everything", async (status, held) => {
    const store = await open();
    const conversation = await converse(store, ["seed"]);
    const id = await commit(store, { conversation, status, input: ["q"], output: ["a"] });

    expect(await conversationIds(store, conversation)).toEqual(held);
    expect(await chainIds(store, id)).toEqual(["seed", "q", "a"]);
  });

  it("finds an item only in the conversation that holds it", async () => {
    const store = await open();
    const [holder, other] = [await converse(store, ["a"]), await converse(store, ["b"])];

    expect(await store.getConversationItem(holder, "a")).toEqual(entries(["a"])[0].item);
    const missing = { kind: "notFound" };
    await expect(store.getConversationItem(other, "a")).rejects.toMatchObject(missing);
    await expect(store.deleteConversationItem(other, "a")).rejects.toMatchObject(missing);
  });

  it("tells which of many ids a conversation holds", async () => {
    const store = await open();
    const id = await converse(store, ["a", "b"]);
    await converse(store, ["c"]);

    const asked = ["a", ...numbered("msg_", 1500), "b", "c"];
    expect(await store.findConversationItemIds(id, asked)).toEqual(["a", "b"]);
  });

  it("admits one of many writers, and the next once that has let go", async () => {
    const store = await open();
    const id = await converse(store);
    const tries = await Promise.allSettled([1, 2, 3, 4].map(() => store.lockConversation(id)));

    expect(tries.flatMap(({ reason }) => reason ?? [])).toMatchObject([LOCKED, LOCKED, LOCKED]);
    await tries.find(({ value }) => value).value.release();
    await (await store.lockConversation(id)).release();
  });

  it("does not free a later writer's lock when a lease is released twice", async () => {
    const store = await open();
    const id = await converse(store);
    const first = await store.lockConversation(id);
    await first.release();
    const second = await store.lockConversation(id);
    await first.release();

    await expect(store.lockConversation(id)).rejects.toMatchObject(LOCKED);
    await second.release();
  });

  it("writes through a lease while it is held, and never afterwards", async () => {
    const store = await open();
    const conversation = await converse(store);
    const lease = await store.lockConversation(conversation);
    await commit(lease.store, { conversation, input: ["held"] });
    await lease.release();

    const lost = { kind: "storageFailed", message: expect.stringMatching(/took the conversation/) };
    for (const write of [
      () => commit(lease.store, { conversation, input: ["late"] }),
      () => lease.store.appendToConversation(conversation, entries(["late"])),
      () => lease.store.deleteConversationItem(conversation, "held"),
    ]) {
      await expect(write()).rejects.toMatchObject(lost);
    }
    expect(await conversationIds(lease.store, conversation)).toEqual(["held"]);
  });

  it("waits for a holder whose client has left", async () => {
    const store = await open();
    const conversation = await converse(store);
    const leaving = await store.lockConversation(conversation, AbortSignal.abort());
    const next = store.lockConversation(conversation);
    await commit(leaving.store, { conversation, input: ["first"] });
    await leaving.release();
    await commit((await next).store, { conversation, input: ["second"] });

    expect(await conversationIds(store, conversation)).toEqual(["first", "second"]);
  });

  it("locks neither readers nor other conversations", async () => {
    const store = await open();
    const [one, other] = [await converse(store, ["a"]), await converse(store)];
    const leases = [await store.lockConversation(one), await store.lockConversation(other)];

    expect(await conversationIds(store, one)).toEqual(["a"]);
    for (const lease of leases) await lease.release();
  });
}
