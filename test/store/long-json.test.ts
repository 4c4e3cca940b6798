import { expect, it } from "vitest";
import { toJsonColumn } from "../../src/base/long-json.ts";
import { describeOnBoth } from "../background/replicas.ts";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { rowsIn } from "../support/database.ts";
import { user } from "../support/items.ts";

const TEXTS = ["🌞".repeat(300_000), `a${"🌞".repeat(300_000)}`, '"\\\0\ud800'.repeat(140_000)];
const partsOf = (texts) => texts.map((text) => ({ type: "input_text", text }));

it.each([
  ...TEXTS.map((text, at) => [`text ${at}`, partsOf([text, "short", text])]),
  ["many short parts", partsOf(Array(20_000).fill("Short. ".repeat(10)))],
  ["long names", Array(2000).fill({ ["name".repeat(250)]: 1 })],
  ["many small values", { list: Array(50_000).fill([1.5, undefined, { "\n": null, a: true }]) }],
])("the pieces of long JSON are short, and add up to the whole: %s", (_, content) => {
  const item = { absent: undefined, id: "a", content, last: [] };
  const pieces = [...toJsonColumn(item).pieces()];

  expect(pieces.join("") === JSON.stringify(item)).toBe(true);
  expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(pieces.join("").length / 4);
});

describeOnBoth("long values", (freshDatabase) => {
  it("are stored whole among short ones and beside other turns, and are stored once", async () => {
    const db = await freshDatabase();
    const { callsign } = await startWithEngine([textReply()], { db });
    const input = [user("First"), user(partsOf(TEXTS)), user("Between"), user(TEXTS[1])];

    await Promise.all([callsign.create({ input }), callsign.create({ input: "Meanwhile" })]);
    const { id } = await callsign.create({ input: [...input, user("Again")] });

    const { data } = await callsign.get(`/v1/responses/${id}/input_items?order=asc`);
    const texts = data.flatMap(({ content }) => content.map(({ text }) => text));
    const expected = ["First", ...TEXTS, "Between", TEXTS[1], "Again"];
    expect(texts.map((text, at) => text === expected[at])).toEqual(expected.map(() => true));
    expect((await rowsIn(db)).items).toHaveLength(5 + 2 + 2);
  });

  it.each([false, true])("such as instructions are whole (background: %s)", async (background) => {
    const { callsign } = await startWithEngine([textReply()], { db: await freshDatabase() });
    const { response } = await callsign.stream({ input: "Hi", instructions: TEXTS[2], background });

    const { status, instructions } = await callsign.get(`/v1/responses/${response.id}`);
    expect([status, instructions === TEXTS[2]]).toEqual(["completed", true]);
  });
});
