import { describe, expect, it } from "vitest";
import { assistant, call, idsOf, output, user } from "../support/items.ts";
import { converse, itemsOf, promptOf, startWatched } from "./watched.ts";

const FIRST = { ...user("First"), id: "msg_first" };
const REPEATED = { status: 400, code: "item_already_in_conversation", param: "items" };
const itemsPath = (id) => `/v1/conversations/${id}/items`;

describe("an output whose call a conversation lacks", () => {
  it.each([
    output("lost"),
    { type: "custom_tool_call_output", call_id: "lost", output: "Done." },
    { type: "shell_call_output", call_id: "lost", output: [] },
  ])("is taken as a $type, listed, and kept from the model", async (item) => {
    const { callsign, engine } = await startWatched();
    const conversation = await converse(callsign, [item]);
    await callsign.post(itemsPath(conversation), { items: [item] });
    expect(await itemsOf(callsign, conversation)).toMatchObject([item, item]);

    await callsign.create({ conversation, input: "Hi" });
    expect(promptOf(engine)).toEqual(["Hi"]);
    expect(await callsign.repairs()).toEqual({ output_orphaned: 2 });
  });

  it("is still refused as a turn's input, and so is a second output for a call", async () => {
    const { callsign, refused, refusedTurn } = await startWatched();
    const conversation = await converse(callsign, [call("a"), output("a")]);

    const lost = await refusedTurn({ conversation, input: [output("lost")] });
    const second = await refused("POST", itemsPath(conversation), { items: [output("a")] });
    expect(lost.message).toMatch(/^No tool call found/);
    expect(second.message).toContain("already has an output");
  });
});

describe.each([
  ["that was never compacted", undefined],
  [
    "that a turn compacted",
    { input: "Go", context_management: [{ type: "compaction", compact_threshold: 1 }] },
  ],
  ["that a trigger compacted", { input: [{ type: "compaction_trigger" }] }],
])("an id in a conversation %s", (_, compaction) => {
  async function start() {
    const watched = await startWatched();
    const conversation = await converse(watched.callsign, [FIRST, assistant("Yes.")]);
    if (compaction) {
      const response = await watched.callsign.create({ conversation, ...compaction });
      expect(response.output[0].type).toBe("compaction");
    }
    return { ...watched, conversation };
  }

  it.each([
    ["an item", FIRST],
    ["a reference", { type: "item_reference", id: FIRST.id }],
  ])("cannot be added again as %s", async (_, item) => {
    const { conversation, refused, refusedTurn } = await start();
    const items = [user("New"), item];

    const error = await refused("POST", itemsPath(conversation), { items });
    expect(error).toMatchObject(REPEATED);
    expect(error.message).toMatch(/^Item already in conversation: 'msg_first'/);
    expect(await refusedTurn({ conversation, input: items })).toMatchObject({
      code: null,
      message: expect.stringMatching(/^Duplicate item found with id msg_first/),
    });
  });

  it("can be added to another conversation, and to its own once it is deleted", async () => {
    const { callsign, conversation } = await start();
    await callsign.post(itemsPath(await converse(callsign)), { items: [FIRST] });
    await callsign.delete(`${itemsPath(conversation)}/${FIRST.id}`);
    await callsign.post(itemsPath(conversation), { items: [FIRST] });

    const ids = idsOf(await itemsOf(callsign, conversation));
    expect(ids.indexOf(FIRST.id)).toBe(ids.length - 1);
  });
});
