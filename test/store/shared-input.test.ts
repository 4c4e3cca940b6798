import { setTimeout as pause } from "node:timers/promises";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { exportCommand, importCommand } from "../../src/cli/transfer.ts";
import { openStore } from "../../src/store/open.ts";
import { describeOnBoth } from "../background/replicas.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { NO_ROWS, rowsIn, temporaryDatabase } from "../support/database.ts";
import { assistant, idsOf, user } from "../support/items.ts";
import { chainIds, commit, message } from "./turns.ts";

const LONG = user("A long task. ".repeat(200));
const KEYS = [{ key: "team-key" }, { key: "other-key", tenant: "other" }];

const textsOf = (items) => items.map(({ content }) => content[0].text ?? content);
const inputOf = async (callsign, { id }) =>
  (await callsign.get(`/v1/responses/${id}/input_items?order=asc&limit=100`)).data;

describeOnBoth("a history that is sent again and again", (freshDatabase) => {
  async function start() {
    const db = await freshDatabase();
    const started = await startWithEngine([textReply("Reply.")], { db, keys: KEYS });
    return { ...started, db, countItems: async () => (await rowsIn(db)).items.length };
  }

  /** Gives each turn's request and response. */
  async function converse(callsign, turns, fields = {}) {
    const made = [];
    let input = [LONG];
    for (let turn = 0; turn < turns; turn++) {
      const { response } = await callsign.stream({ input, ...fields });
      made.push({ input, response });
      input = [...input, turn % 2 ? response.output[0] : assistant("Reply."), user(`Next ${turn}`)];
    }
    return made;
  }

  it.each([{}, { background: true }])("takes room for what is new alone (%j)", async (fields) => {
    const { callsign, countItems } = await start();
    const made = await converse(callsign, 12, fields);

    expect(await countItems()).toBe(2 + 11 * 3);
    for (const { input, response } of made) {
      const listed = await inputOf(callsign, response);
      expect(textsOf(listed)).toEqual(textsOf(input));
      expect(new Set(idsOf(listed)).size).toBe(input.length);
    }
  });

  it("is shared wherever its length lies, even in a field's name", async () => {
    const { callsign, countItems } = await start();
    const first = { ...user("Hi"), [LONG.content]: 1 };
    await callsign.create({ input: [first] });
    await callsign.create({ input: [first, user("More")] });

    expect(await countItems()).toBe(4);
  });

  it("can be continued by its id, without the outputs that it did not send", async () => {
    const { callsign, engine } = await start();
    await callsign.create({ input: [LONG] });
    const { id } = await callsign.create({ input: [LONG, user("Instead")] });
    const child = await callsign.create({ previous_response_id: id, input: "More" });
    await callsign.create({ previous_response_id: child.id, input: "Last" });

    expect(textsOf(engine.lastBody.messages)).toEqual([
      LONG.content,
      "Instead",
      "Reply.",
      "More",
      "Reply.",
      "Last",
    ]);
  });

  it("keeps the ids that its client gave, and shares nothing with another tenant", async () => {
    const { callsign, countItems } = await start();
    for (const id of ["msg_a", "msg_b"]) {
      const response = await callsign.create({ input: [{ ...LONG, id }] });
      expect(idsOf(await inputOf(callsign, response))).toEqual([id]);
    }
    await callsign.withKey("other-key").create({ input: [{ ...LONG, id: "msg_a" }] });
    expect(await countItems()).toBe(6);
  });

  it("outlives the response that first sent it, whose own output is erased", async () => {
    const { callsign, db } = await start();
    const [first, second] = await converse(callsign, 2);
    const before = await inputOf(callsign, second.response);
    await callsign.delete(`/v1/responses/${first.response.id}`);

    expect(await inputOf(callsign, second.response)).toEqual(before);
    expect(idsOf((await rowsIn(db)).items)).not.toContain(first.response.output[0].id);
    await callsign.create({ input: [{ type: "item_reference", id: before[0].id }], store: false });
    const [{ items }] = (await callsign.get(`/console/api/responses/${second.response.id}`))
      .segments;
    expect(items.map(({ item }) => item)).toEqual([...before, ...second.response.output]);
  });

  it("stays whole while its responses are deleted in any order, and then leaves nothing", async () => {
    const { callsign, db } = await start();
    const orders = fc.sample(fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 }), {
      seed: 8,
      numRuns: 5,
    });

    for (const order of orders) {
      const left = new Map((await converse(callsign, 4)).entries());
      for (const index of order) {
        await callsign.delete(`/v1/responses/${left.get(index).response.id}`);
        left.delete(index);
        for (const { input, response } of left.values()) {
          expect(textsOf(await inputOf(callsign, response))).toEqual(textsOf(input));
          expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
        }
      }
      expect(await rowsIn(db)).toEqual(NO_ROWS);
    }
  });

  it("lists no id twice, even for a reference to what it repeats", async () => {
    const { callsign } = await start();
    const [{ id }] = await inputOf(callsign, await callsign.create({ input: [LONG] }));
    const second = await callsign.create({ input: [LONG, { type: "item_reference", id }] });

    expect(new Set(idsOf(await inputOf(callsign, second))).size).toBe(2);
  });

  it("leaves no pile of deleted responses when it never changes", async () => {
    const { callsign, db } = await start();
    let last = await callsign.create({ input: [LONG] });
    for (let count = 0; count < 6; count++) {
      const next = await callsign.create({ input: [LONG] });
      await callsign.delete(`/v1/responses/${last.id}`);
      last = next;
    }
    expect((await rowsIn(db)).responses.length).toBeLessThanOrEqual(2);
  });

  it("keeps its output for a child that is committed while it is deleted", async () => {
    const store = await openStore(await freshDatabase());
    onTestFinished(() => store.close());
    const team = store.forTenant("team");

    for (let round = 0; round < 20; round++) {
      const input = [message("q", `${round} ${LONG.content}`)];
      const parent = await commit(team, { input, output: ["a"] });
      await commit(team, { input: [...input, "more"] });
      const stored = await team.loadChain(parent);

      const [child] = await Promise.all([
        pause(round).then(() => commit(team, { previous_response_id: parent, stored })),
        team.deleteResponse(parent),
      ]);
      expect(await chainIds(team, child)).toEqual(["q", "a"]);
    }
  });

  it("is whole after an export and an import", async () => {
    const { callsign, db } = await start();
    const { response } = (await converse(callsign, 3)).at(-1);
    const [file, copy] = [temporaryDatabase(), temporaryDatabase()];
    await exportCommand(db, file);
    await importCommand(copy, file);

    const restored = await startCallsign({ db: copy, keys: KEYS });
    expect(await inputOf(restored, response)).toEqual(await inputOf(callsign, response));
  });
});
