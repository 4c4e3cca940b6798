import { expect, it } from "vitest";
import { checkStream } from "../../../src/check/check-stream.ts";
import { ApiError } from "../../../src/protocol/errors.ts";
import { pack, unpack } from "../../../src/turn/packed-events.ts";
import { chainIds, conversationIds, converse, turnOf } from "../turns.ts";

const DEAD = new ApiError("stopping", "Dead.");
const ROOM = { room: Infinity };

/** The methods that refuse another tenant's id: the kind of id, and the other arguments. */
export const REFUSING_RUN_METHODS = {
  cancelRun: ["response"],
  readSnapshot: ["response", ROOM],
  readJournal: ["response", -1, ROOM],
};
export const RUN_METHODS = ["openRun", "finishRun", "failRun"];

/** Events for a journal, with these sequence numbers. */
const keepalives = (...numbers) =>
  pack(numbers.map((sequence_number) => ({ type: "keepalive", sequence_number }))).events;

const append = (root, id, events, tenant = "team") =>
  root.appendToJournals([{ tenant, id, events }]);

async function readEvents(store, id, after) {
  const { value: response } = await store.readSnapshot(id, ROOM);
  const { value: page } = await store.readJournal(id, after, ROOM);
  return { events: page.events.flatMap((packed) => unpack(packed, response)), next: page.next };
}

async function openRun(store, previous_response_id) {
  const turn = turnOf({ background: true, previous_response_id });
  await store.openRun(turn);
  return turn;
}

/** Runs the queries of background runs, for tests of their plans. */
export async function runInBackground({ root, store, child }) {
  const [finished, cancelled] = [await openRun(store, child), await openRun(store, child)];
  await append(root, finished.response.id, keepalives(0));
  await root.renewRuns([finished.response.id]);
  await store.finishRun(finished, []);
  await store.cancelRun(cancelled.response.id);
  await readEvents(store, cancelled.response.id, 1);
}

async function start(store, fields = {}) {
  const turn = turnOf({ background: true, input: ["q"], output: ["a"], ...fields });
  await store.openRun({ ...turn, response: { ...turn.response, output: [] } });
  return { turn, id: turn.response.id };
}

export function runContract(open) {
  it("gives a whole stream to a run that died before its first batch", async () => {
    const store = await open();
    const { id } = await start(store);
    await store.failRun({ id, beats: 0 }, DEAD);

    const { events } = await readEvents(store, id, -1);
    expect(checkStream(events)).toEqual([]);
    expect(events.at(-1).response).toEqual(await store.getResponse(id));
  });

  it("takes nothing more from a run that another has ended", async () => {
    const store = await open();
    const conversation = await converse(store);
    const { turn, id } = await start(store, { conversation });
    await store.cancelRun(id);
    const cancelled = await store.getResponse(id);
    expect(cancelled.status).toBe("cancelled");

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
  it("journals each event once, though a batch is sent again", async () => {
    const root = await open();
    const store = root.forTenant("team");
    const { turn, id } = await start(store);
    await append(root, id, keepalives(0, 1));
    await append(root, id, keepalives(0, 1, 2));
    await store.finishRun(turn, keepalives(2, 3));

    const { events, next } = await readEvents(store, id, -1);
    expect([events.map((event) => event.sequence_number), next]).toEqual([[0, 1, 2, 3], "end"]);
  });

  it("takes one batch for the runs of several tenants, and leaves out one that has ended", async () => {
    const root = await open();
    const appends = [];
    for (const tenant of ["team", "other", "team"]) {
      const { id } = await start(root.forTenant(tenant));
      const event = { type: "keepalive", sequence_number: 0, note: `${id} \0 \ud800 語 \\ "` };
      appends.push({ tenant, id, events: [{ event }] });
    }
    const [ended, ...running] = appends;
    await root.forTenant("team").cancelRun(ended.id);
    const cancelled = await root.forTenant("team").getResponse(ended.id);

    const ids = running.map(({ id }) => id).sort();
    expect((await root.appendToJournals(appends)).sort()).toEqual(ids);
    expect((await root.findOpenRuns(appends.map(({ id }) => id))).sort()).toEqual(ids);
    expect(await root.forTenant("team").getResponse(ended.id)).toEqual(cancelled);
    for (const { tenant, id, events } of running) {
      const store = root.forTenant(tenant);
      expect((await store.readJournal(id, -1, ROOM)).value).toEqual({ events, next: "later" });
      expect((await store.getResponse(id)).status).toBe("in_progress");
    }
  });

  it("reads pages that are bounded in bytes, and loads nothing that has no room", async () => {
    const root = await open();
    const store = root.forTenant("team");
    const { id } = await start(store);
    const events = [100, 100, 100, 400].map((kilobytes, sequence_number) => ({
      event: { type: "keepalive", sequence_number, note: "x".repeat(kilobytes * 1000) },
    }));
    await append(root, id, events);
    const read = async (after, room) => (await store.readJournal(id, after, { room })).value;

    expect(await read(-1, Infinity)).toEqual({ events: events.slice(0, 2), next: "more" });
    expect(await read(-1, 150_000)).toEqual({ events: events.slice(0, 1), next: "more" });
    const { value, bytes } = await store.readJournal(id, 2, { room: 150_000 });
    expect([value, await read(2, bytes)]).toEqual([
      undefined,
      { events: [events[3]], next: "later" },
    ]);
    expect((await store.readSnapshot(id, { room: 10 })).value).toBeUndefined();
  });

  it("writes nothing to another tenant's run", async () => {
    const store = await open();
    const [owner, other] = [store.forTenant("team"), store.forTenant("Team")];
    const turn = turnOf({ background: true });
    const { id } = turn.response;
    await owner.openRun(turn);

    expect(await append(store, id, keepalives(0), "Team")).toEqual([]);
    expect(await other.finishRun(turn, [])).toBe(false);
    expect(await other.failRun({ id, beats: 0 }, DEAD)).toBe(false);
    expect(await store.listRuns()).toMatchObject([{ tenant: "team", id, beats: 0 }]);
    expect(await readEvents(owner, id, -1)).toEqual({ events: [], next: "later" });
  });
}
