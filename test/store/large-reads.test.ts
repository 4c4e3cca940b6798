import { describe, expect, it, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { idsOf } from "../support/items.ts";
import { converse, dense, message, numbered, WHOLE_PAGE } from "./turns.ts";

async function open() {
  const store = await openStore(":memory:");
  onTestFinished(() => store.close());
  return store.forTenant("team");
}

describe("a large read", () => {
  it.each([
    ["long", (id) => message(id, "x".repeat(6_000_000))],
    ["dense", (id) => dense(id, 100_000)],
  ])("ends a page early that would hold too many %s items", async (_, entry) => {
    const store = await open();
    const conversation = await converse(store, numbered("m", 3).map(entry));
    const pageOf = async (query) => {
      const { items, hasMore } = await store.listConversationItems(conversation, query);
      return [idsOf(items), hasMore];
    };

    expect(await pageOf(WHOLE_PAGE)).toEqual([["m0", "m1"], true]);
    expect(await pageOf({ ...WHOLE_PAGE, after: "m1" })).toEqual([["m2"], false]);
    expect(await pageOf({ ...WHOLE_PAGE, order: "desc" })).toEqual([["m2", "m1"], true]);
  });

  it("refuses a history that is within its bytes but has too many values", async () => {
    const store = await open();
    const conversation = await converse(store, [message("q"), dense("a", 1_100_000)]);

    await expect(store.loadConversation(conversation, 2 ** 26)).rejects.toMatchObject({
      kind: "limitExceeded",
      message: expect.stringMatching(/JSON values.*limits.history_bytes/),
    });
  });
});
