import { describe, expect, it } from "vitest";
import { startCallsign } from "../support/callsign.ts";
import { call, idsOf, output, user } from "../support/items.ts";
import { allOf, sdkFor } from "../support/sdk.ts";
import { converse, itemsOf, promptOf, startWatched } from "./watched.ts";

describe("a conversation", () => {
  it("goes through all eight routes with the official client", async () => {
    const { conversations } = sdkFor(await startCallsign());
    const created = await conversations.create({ metadata: { a: "1" }, items: [user("One")] });
    const { id } = created;
    const inside = { conversation_id: id };
    expect(created).toEqual({
      id: expect.stringMatching(/^conv_[0-9a-f]{32}$/),
      object: "conversation",
      created_at: expect.any(Number),
      metadata: { a: "1" },
    });
    expect(await conversations.retrieve(id)).toEqual(created);

    const updated = { ...created, metadata: { b: "2" } };
    expect(await conversations.update(id, { metadata: { b: "2" } })).toEqual(updated);

    const added = await conversations.items.create(id, { items: [user("Two"), user("Three")] });
    const [two, three] = added.data;
    const bounds = { first_id: two.id, last_id: three.id };
    expect(added).toMatchObject({ object: "list", has_more: false, ...bounds });
    expect(await conversations.items.retrieve(two.id, inside)).toEqual(two);

    expect(await conversations.items.delete(two.id, inside)).toEqual(updated);
    const left = await allOf(conversations.items.list(id));
    expect(left.map(({ content }) => content[0].text)).toEqual(["Three", "One"]);

    const receipt = { id, object: "conversation.deleted", deleted: true };
    expect(await conversations.delete(id)).toEqual(receipt);
    await expect(conversations.retrieve(id)).rejects.toMatchObject({ status: 404 });
  });

  it.each([
    [{}, 20],
    [{ order: "asc", limit: 100 }, 100],
    [{ order: "desc", limit: 35 }, 35],
  ])("pages through every item with %j", async (query, firstPage) => {
    const callsign = await startCallsign();
    const { conversations } = sdkFor(callsign);
    const items = Array.from({ length: 105 }, (_, at) => ({ id: `m${at}`, ...user("Hi") }));
    const page = await conversations.items.list(await converse(callsign, items), query);

    expect(page.data).toHaveLength(firstPage);
    const expected = query.order === "asc" ? items : items.toReversed();
    expect(idsOf(await allOf(page))).toEqual(idsOf(expected));
  });

  it.each([[undefined], [""], [{}], [{ items: null, metadata: null }], [{ items: [] }]])(
    "starts empty from the body %j",
    async (body) => {
      const callsign = await startCallsign();
      const { id, metadata } = await callsign.post("/v1/conversations", body);

      expect(metadata).toEqual({});
      expect(await callsign.get(`/v1/conversations/${id}/items`)).toEqual({
        object: "list",
        data: [],
        first_id: null,
        last_id: null,
        has_more: false,
      });
    },
  );

  it("loses its metadata when that is set to null", async () => {
    const callsign = await startCallsign();
    const { id } = await callsign.post("/v1/conversations", { metadata: { a: "1" } });

    const { metadata } = await callsign.post(`/v1/conversations/${id}`, { metadata: null });
    expect(metadata).toEqual({});
  });

  it.each([
    ["slashes", "a//b/"],
    ["a URL's punctuation", "a?b#c;d=e&f+g h"],
    ["percent signs", "100%25 %"],
    ["the greatest length", "語".repeat(1024)],
  ])("serves an item whose id has %s", async (_, id) => {
    const callsign = await startCallsign();
    const conversation = await converse(callsign, [{ id, ...user("Hi") }]);
    const path = `/v1/conversations/${conversation}/items/${encodeURIComponent(id)}`;

    expect((await callsign.get(path)).id).toBe(id);
    await callsign.delete(path);
    expect(await itemsOf(callsign, conversation)).toEqual([]);
  });

  it("is not deleted by a request for one of its items that lacks the item's id", async () => {
    const { callsign, refused } = await startWatched();
    const conversation = await converse(callsign, [user("Hi")]);

    expect((await refused("DELETE", `/v1/conversations/${conversation}/items/`)).status).toBe(404);
  });

  it("takes a call and its output in separate appends, and shows both to the model", async () => {
    const { callsign, engine } = await startWatched();
    const id = await converse(callsign, [user("Weather?"), call("call_1")]);
    await callsign.post(`/v1/conversations/${id}/items`, { items: [output("call_1", "rain")] });
    const response = await callsign.create({ conversation: { id } });

    expect(response.conversation).toEqual({ id });
    expect(promptOf(engine)).toEqual(["Weather?", null, "rain"]);
  });

  it.each([
    ["a second output", [output("call_1")], 400, "call_1"],
    [
      "an id that it holds",
      [user("New"), { id: "msg_1", ...user("Again") }],
      400,
      "msg_1",
      "item_already_in_conversation",
    ],
    ["an unknown reference", [{ type: "item_reference", id: "msg_9" }], 404, "msg_9"],
  ])("refuses the whole of an append with %s", async (_, items, status, named, code = null) => {
    const { callsign, refused } = await startWatched();
    const held = [{ id: "msg_1", ...user("Hi") }, call("call_1"), output("call_1")];
    const id = await converse(callsign, held);

    const error = { status, code: null, param: "items", message: expect.stringContaining(named) };
    expect(await refused("POST", `/v1/conversations/${id}/items`, { items })).toMatchObject({
      ...error,
      code,
    });
    const all = { items: [...held, ...items] };
    expect(await refused("POST", "/v1/conversations", all)).toMatchObject(error);
  });

  it.each([
    ["POST", "", {}, "missing_required_parameter", "metadata"],
    ["POST", "/items", {}, "missing_required_parameter", "items"],
    ["POST", "/items", { items: "Hi" }, "invalid_type", "items"],
    ["POST", "/items", undefined, "invalid_type", null],
    ["GET", "/items?limit=0", undefined, "invalid_value", "limit"],
    ["GET", "/items?limit=101", undefined, "invalid_value", "limit"],
    ["GET", "/items?limit=ten", undefined, "invalid_type", "limit"],
    ["GET", "/items?limit=1&limit=2", undefined, "invalid_type", "limit"],
    ["GET", "/items?order=up", undefined, "invalid_value", "order"],
  ])("refuses %s {id}%s with %j as %s", async (method, path, body, code, param) => {
    const { callsign, refused } = await startWatched();
    const url = `/v1/conversations/${await converse(callsign)}${path}`;

    expect(await refused(method, url, body)).toMatchObject({ status: 400, code, param });
  });

  it.each([
    ["GET", "/items/msg_9", null],
    ["DELETE", "/items/msg_9", null],
    ["GET", "/items?after=msg_9", "after"],
  ])("answers %s {id}%s for an unknown item with a 404", async (method, path, param) => {
    const { callsign, refused } = await startWatched();
    const error = await refused(method, `/v1/conversations/${await converse(callsign)}${path}`);

    expect(error).toMatchObject({ status: 404, code: null, param });
    expect(error.message).toContain("msg_9");
  });
});
