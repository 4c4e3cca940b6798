import { expect, it } from "vitest";
import { checkStream } from "../../../src/check/check-stream.ts";
import { ApiError } from "../../../src/protocol/errors.ts";
import { written } from "../../../src/turn/run-store.ts";
import { chainIds, conversationIds, converse, turnOf } from "../turns.ts";

const DEAD = new ApiError("stopping", "Dead.");

/** The methods that refuse another tenant's id: the kind of id, and the other arguments. */
export const REFUSING_RUN_METHODS = { cancelRun: ["response"], readJournal: ["response", -1] };
export const RUN_METHODS = ["openRun", "journalEvents", "finishRun", "failRun", "renewRuns"];

/** Events for a journal, with these sequence numbers. */
const keepalives = (...numbers) =>
  numbers.map((sequence_number) => written({ type: "keepalive", sequence_number }));

async function openRun(store, previous_response_id) {
  const turn = turnOf({ background: true, previous_response_id });
  await store.openRun(turn);
  return turn;
}

/** Runs the queries of background runs, for tests of their plans. */
export async function runInBackground({ store, child }) {
  const [finished, cancelled] = [await openRun(store, child), await openRun(store, child)];
  await store.journalEvents(finished.response.id, keepalives(0));
  await store.renewRuns([finished.response.id]);
  await store.finishRun(finished, []);
  await store.cancelRun(cancelled.response.id);
  await store.readJournal(cancelled.response.id, 99);
}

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

/** `open` gives the whole store, and not one tenant's. */
export function sharedRunContract(open) {
  it("writes nothing to another tenant's run", async () => {
    const store = await open();
    const [owner, other] = [store.forTenant("team"), store.forTenant("Team")];
    const turn = turnOf({ background: true });
    const { id } = turn.response;
    await owner.openRun(turn);

    await other.renewRuns([id]);
    expect(await other.journalEvents(id, keepalives(0))).toBe(false);
    expect(await other.finishRun(turn, [])).toBe(false);
    expect(await other.failRun({ id, beats: 0 }, DEAD)).toBe(false);
    expect(await store.listRuns()).toEqual([{ tenant: "team", id, beats: 0 }]);
    expect(await owner.readJournal(id, -1)).toEqual({ events: [], next: "later" });
  });
}
