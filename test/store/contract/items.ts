import { randomInt } from "node:crypto";
import { describe, expect, it } from "vitest";
import { idsOf } from "../../support/items.ts";
import {
  chainIds,
  commit,
  conversationIds,
  converse,
  foundIds,
  message,
  numbered,
  turnOf,
  WHOLE_PAGE,
} from "../turns.ts";

const LISTS = {
  "a response's input": async (store, input) => {
    const id = await commit(store, { input, output: ["answer"] });
    return (query) => store.listInputItems(id, query);
  },
  "a conversation": async (store, items) => {
    const id = await converse(store, items);
    return (query) => store.listConversationItems(id, query);
  },
};

export function itemContract(open) {
  describe.each(Object.entries(LISTS))("in pages of %s", (_, fill) => {
    it.each([
      [{ order: "asc", limit: 2 }, "ca", true],
      [{ order: "asc", limit: 5 }, "caebd", false],
      [{ order: "asc", limit: 2, after: "a" }, "eb", true],
      [{ order: "asc", limit: 2, after: "e" }, "bd", false],
      [{ order: "asc", limit: 2, after: "d" }, "", false],
      [{ order: "desc", limit: 2 }, "db", true],
      [{ order: "desc", limit: 9, after: "b" }, "eac", false],
    ])("answers %j with '%s'", async (query, ids, hasMore) => {
      const store = await open();
      // The same ids in another order, on both sides, would mislead a cursor found by id alone.
      await fill(store, [..."edcba"]);
      const list = await fill(store, [..."caebd"]);
      await fill(store, [..."abcde"]);

      const page = await list(query);
      expect([idsOf(page.items), page.hasMore]).toEqual([[...ids], hasMore]);
    });

    it.each(["unknown", "elsewhere", "answer", "a\0"])("refuses the cursor %j", async (after) => {
      const store = await open();
      await fill(store, ["elsewhere"]);
      const list = await fill(store, ["a"]);

      await expect(list({ ...WHOLE_PAGE, after })).rejects.toMatchObject({
        kind: "notFound",
        body: { param: "after" },
      });
    });
  });

  it.each([
    ["NUL characters", "a\0b\0"],
    ["lone surrogates", "\ud83d alone \udc00"],
    ["other scripts and emoji", "日本語 עברית 👩‍👩‍👧 \u2028"],
    ["quotes and backslashes", `'; -- "\\u0000" $1 ?`],
    ["megabytes of text", "long ".repeat(600_000)],
  ])("keeps %s wherever a user can write them", async (_, text) => {
    const store = await open();
    const metadata = { [text.slice(0, 60)]: text };
    const native = { origin: "mock", opaque: { signature: text } };
    const conversation = await converse(store, [], metadata);
    const output = [{ ...message("a", text), native }];
    const turn = turnOf({ conversation, metadata, instructions: text, output });
    await store.commitTurn(turn);

    expect(await store.getResponse(turn.response.id)).toEqual(turn.response);
    expect(await store.loadConversation(conversation)).toEqual(output);
    expect((await store.getConversation(conversation)).metadata).toEqual(metadata);
  });

  it("takes the longest id, in characters that do not compress", async () => {
    const store = await open();
    const codes = Array.from({ length: 1024 }, () => 0x4e00 + randomInt(0x5000));
    const id = String.fromCharCode(...codes);
    await converse(store, [id]);

    expect(await foundIds(store, [id, id.slice(1)])).toEqual([id]);
  });

  it("finds nothing under an id with a NUL", async () => {
    const store = await open();
    const conversation = await converse(store, ["a"]);

    expect(await foundIds(store, ["a\0"])).toEqual([]);
    expect(await store.loadChain("\0")).toBeUndefined();
    await expect(store.getConversationItem(conversation, "a\0")).rejects.toMatchObject({
      kind: "notFound",
    });
  });

  it("keeps unknown types and fields, in their order", async () => {
    const store = await open();
    const text = '{"type":"acme:note","id":"n","z":[1.5,null,{"__proto__":{"a":1}}],"a":false}';
    const id = await commit(store, { input: [{ item: JSON.parse(text) }] });

    expect(JSON.stringify((await store.loadChain(id))[0].item)).toBe(text);
  });

  it("gives an upstream's private state to turns, and never to clients", async () => {
    const store = await open();
    const entry = { ...message("a"), native: { origin: "mock", callId: "private" } };
    const conversation = await converse(store);
    const id = await commit(store, { conversation, output: [entry] });

    expect(await store.loadChain(id)).toEqual([entry]);
    expect((await store.findItems(["a"])).get("a")).toEqual(entry);
    const shown = [
      await store.getResponse(id),
      await store.getConversationItem(conversation, "a"),
      await store.listConversationItems(conversation, WHOLE_PAGE),
    ];
    expect(JSON.stringify(shown)).not.toContain("private");
  });

  it("takes thousands of items in one turn, and finds them all", async () => {
    const store = await open();
    const [input, output] = [numbered("q", 12_001), numbered("a", 1000)];
    const conversation = await converse(store);
    const id = await commit(store, { conversation, input, output });

    expect(await chainIds(store, id)).toEqual([...input, ...output]);
    expect(await conversationIds(store, conversation)).toEqual([...input, ...output]);
    expect((await store.findItems([...input, ...numbered("none", 40_000)])).size).toBe(12_001);
  });

  it("keeps items apart that share an id, and finds the newest that is visible", async () => {
    const store = await open();
    const [older, newer] = [message("msg_1", "older"), message("msg_1", "newer")];
    const first = await commit(store, { input: [older] });
    const second = await converse(store, [newer]);

    expect(await store.loadChain(first)).toEqual([older]);
    expect(await store.findItems(["msg_1", "msg_1"])).toEqual(new Map([["msg_1", newer]]));
    await store.deleteConversation(second);
    expect(await store.findItems(["msg_1"])).toEqual(new Map([["msg_1", older]]));
  });

  it("finds input, output and appended items by their exact id, and no others", async () => {
    const store = await open();
    await commit(store, { input: ["q"], output: ["a"] });
    await converse(store, ["seed"]);

    expect(await foundIds(store, ["q", "a", "seed", "SEED", "s%"])).toEqual(["a", "q", "seed"]);
    expect(await foundIds(store, [])).toEqual([]);
  });
}
