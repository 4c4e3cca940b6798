import { expect, it } from "vitest";
import { checkStream } from "../../../src/check/check-stream.ts";
import { ApiError } from "../../../src/protocol/errors.ts";
import { chainIds, conversationIds, converse, keepalives, turnOf } from "../turns.ts";

const DEAD = new ApiError("stopping", "Dead.");

export function runContract(open) {
  async function start(store, fields = {}) {
    const turn = turnOf({ background: true, input: ["q"], output: ["a"], ...fields });
    await store.openRun({ ...turn, response: { ...turn.response, output: [] } });
    return { turn, id: turn.response.id };
  }

  it("journals each event once, though a batch is sent again", async () => {
    const store = await open();
    const { turn, id } = await start(store);
    await store.journalEvents(id, keepalives(0, 1));
    await store.journalEvents(id, keepalives(0, 1, 2));
    await store.finishRun(turn, keepalives(2, 3));

    const { events, next } = await store.readJournal(id, 0);
    expect([events.map((event) => event.sequence_number), next]).toEqual([[1, 2, 3], "end"]);
  });

  it("gives a whole stream to a run that died before its first batch", async () => {
    const store = await open();
    const { id } = await start(store);
    await store.failRun({ id, beats: 0 }, DEAD);

    const { events } = await store.readJournal(id, -1);
    expect(checkStream(events)).toEqual([]);
    expect(events.at(-1).response).toEqual(await store.getResponse(id));
  });

  it("takes nothing more from a run that another has ended", async () => {
    const store = await open();
    const conversation = await converse(store);
    const { turn, id } = await start(store, { conversation });
    const cancelled = await store.cancelRun(id);

    expect(await store.journalEvents(id, keepalives(0))).toBe(false);
    expect(await store.finishRun(turn, keepalives(0))).toBe(false);
    expect(await store.failRun({ id, beats: 0 }, DEAD)).toBe(false);
    expect(await store.getResponse(id)).toEqual(cancelled);
    expect(await conversationIds(store, conversation)).toEqual([]);
  });

  it("keeps the history of a run whose conversation is deleted meanwhile", async () => {
    const store = await open();
    const conversation = await converse(store, ["seed"]);
    const { turn, id } = await start(store, { conversation });
    await store.deleteConversation(conversation);
    await store.finishRun(turn, []);

    expect(await chainIds(store, id)).toEqual(["seed", "q", "a"]);
  });
}
