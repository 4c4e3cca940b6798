import { expect, it } from "vitest";
import { importCommand } from "../../src/cli/transfer.ts";
import { ApiError } from "../../src/protocol/errors.ts";
import { unixTime } from "../../src/protocol/response.ts";
import { converse, itemsOf } from "../api/watched.ts";
import { eventually } from "../store/replicas.ts";
import { exported, openFor, watchStderr } from "../store/transfers.ts";
import { delta, fragment, say, textReply, think } from "../support/chat-frames.ts";
import { NO_ROWS, rowsIn } from "../support/database.ts";
import { held } from "../support/engine.ts";
import { metricOf } from "../support/fleet.ts";
import { textOf, typesOf, WEATHER } from "../support/items.ts";
import { describeOnBoth, idOf, joined, pathOf, startReplica, startReplicas } from "./replicas.ts";

const DELTA = "response.output_text.delta";
const CALL = fragment({ index: 0, id: "native", name: "get_weather", args: '{"city":"Paris"}' });

/** Where a run can stand: its frames so far, the last event of them, and what it has then said. */
const MOMENTS = [
  ["before any output", [], "response.in_progress", []],
  [
    "in a message",
    [think("Hm"), say("Su"), say("n")],
    DELTA,
    [{ status: "completed" }, { status: "incomplete", content: [{ text: "Sun" }] }],
  ],
  [
    "in a refusal",
    [delta({ refusal: "No" })],
    "response.refusal.delta",
    [{ content: [{ refusal: "No" }] }],
  ],
  [
    "in reasoning",
    [think("Hm")],
    "response.reasoning_text.delta",
    [{ summary: [{ text: "Hm" }], content: [{ text: "Hm" }] }],
  ],
  [
    "in a call",
    [CALL],
    "response.function_call_arguments.delta",
    [{ status: "incomplete", arguments: '{"city":"Paris"}' }],
  ],
];

describeOnBoth("the end of a background response", (database) => {
  it.each(MOMENTS)("is a cancel from another replica %s", async (_, frames, last, output) => {
    const { here, there, engine } = await startReplicas(await database(), [held(frames)]);
    const stream = await here.begin({ tools: [WEATHER], reasoning: { summary: "auto" } });
    await stream.until(last);
    await eventually(() => expect(engine.requests).toHaveLength(1));

    const cancelled = await there.cancel(idOf(stream));
    expect(cancelled).toMatchObject({ status: "cancelled", error: null, output });
    expect(await stream.end()).toEqual(cancelled);
    expect(stream.events.at(-2).code).toBe("response_cancelled");
    await engine.requests[0].closed;

    expect(await here.cancel(cancelled.id)).toEqual(cancelled);
    expect(await here.get(pathOf(cancelled.id))).toEqual(cancelled);
    expect((await there.replay(cancelled.id)).events).toEqual(stream.events);
  });

  it("frees its conversation at a cancel, and adds nothing to it", async () => {
    const { here, engine } = await startReplicas(await database(), [held([say("Sun")])]);
    const conversation = await converse(here, []);
    const { id } = await here.start({ conversation });
    expect((await here.attempt({ conversation, input: "Hi" })).error.code).toBe(
      "conversation_locked",
    );

    await here.cancel(id);
    expect(await itemsOf(here, conversation)).toEqual([]);
    engine.answer(textReply());
    expect((await here.create({ conversation, input: "Hi" })).status).toBe("completed");
  });

  it("is final, whether a cancel or the commit comes first", async () => {
    const { here, there, engine } = await startReplicas(await database(), []);
    for (let round = 0; round < 10; round++) {
      const answer = held([], textReply());
      engine.answer(answer);
      const { id } = await here.start();
      answer.release();
      for (let lag = 0; lag < round; lag++) await here.get("/health");

      const [first, second] = await Promise.all([there.cancel(id), here.cancel(id)]);
      expect(["cancelled", "completed"]).toContain(first.status);
      expect(second).toEqual(first);
      expect((await there.replay(id)).response).toEqual(first);
    }
  });

  it("is no cancel for a response that is not background", async () => {
    const { here } = await startReplicas(await database(), [textReply()]);
    const { id } = await here.create({ input: "Hi" });
    const { status, error } = await here.request("POST", `${pathOf(id)}/cancel`);
    expect([status, error.message]).toEqual([400, expect.stringContaining("'background: true'")]);
  });

  it("is a deletion, after which nothing of it reappears", async () => {
    const { db, here, there, engine } = await startReplicas(await database(), [held([say("Sun")])]);
    const stream = await here.begin();
    await stream.until(DELTA);

    await there.delete(pathOf(idOf(stream)));
    const ended = await stream.end();
    expect(typesOf(stream.events).slice(-2)).toEqual(["error", "response.failed"]);
    expect([ended.error.code, textOf(ended)]).toEqual(["response_deleted", "Sun"]);
    await engine.requests[0].closed;
    await here.stop();
    expect(await rowsIn(db)).toEqual(NO_ROWS);
  });

  it.each(MOMENTS)("is a deletion, for a stream resumed %s", async (_, frames, last, output) => {
    const { here, there } = await startReplicas(await database(), [held(frames)]);
    const stream = await here.begin({ tools: [WEATHER], reasoning: { summary: "auto" } });
    await stream.until(last);
    const seen = [...stream.events];
    const resumed = await there.follow(idOf(stream), seen.at(-1).sequence_number);

    await here.delete(pathOf(idOf(stream)));
    const events = await joined(seen, resumed);
    expect(events.at(-1).response).toMatchObject({ error: { code: "response_deleted" }, output });
    expect(await stream.end()).toEqual(events.at(-1).response);
  });

  it("comes before its expiry, which takes its journal", async () => {
    const answer = held([], textReply());
    const { db, here } = await startReplicas(await database(), [answer]);
    const store = await openFor(db);
    const { id } = await here.start();
    expect((await store.expire(unixTime() + 10)).responses).toBe(0);

    answer.release();
    await here.ended(id);
    await store.expire(unixTime() + 10);
    expect(await rowsIn(db)).toEqual(NO_ROWS);
  });

  it("is a failure when its server has to stop", async () => {
    const { here, there } = await startReplicas(await database(), [held([say("Sun")])]);
    const stream = await here.begin();
    await stream.until(DELTA);
    await here.stop();

    const failed = await stream.end();
    expect(failed.error.message).toContain("stopped before");
    expect(await there.get(pathOf(failed.id))).toEqual(failed);
  });

  it("is a failure in a copy of the database, where no process runs it", async () => {
    watchStderr();
    const answer = held([say("Sun")], textReply("ny."));
    const { db, here, engine } = await startReplicas(await database(), [textReply(), answer]);
    const done = await here.stream({ input: "Hi", background: true });
    const stream = await here.begin();
    await stream.until(DELTA);
    const target = await database();
    await importCommand(target, await exported(db));

    const copy = await startReplica(target, engine, { routerOptions: { heartbeatMs: 20 } });
    const { events, response } = await copy.replay(idOf(stream));
    expect(events.slice(0, stream.events.length)).toEqual(stream.events);
    expect(typesOf(events).slice(-2)).toEqual(["error", "response.failed"]);
    expect([response.error.code, textOf(response)]).toEqual(["server_error", "Sun"]);
    expect(await copy.get(pathOf(response.id))).toEqual(response);
    expect(await metricOf(copy, "callsign_responses_total", 'upstream=""', "failed")).toBe(1);
    expect((await copy.replay(done.response.id)).events).toEqual(done.events);
  });

  it("is not the reaper's while its heart beats, nor its own once it is reaped", async () => {
    const answer = held([say("Sun")], textReply("ny."));
    const routerOptions = { heartbeatMs: 100 };
    const { db, here, there } = await startReplicas(await database(), [answer], { routerOptions });
    const store = await openFor(db);
    const { id } = await here.start();
    const [early] = await store.listRuns();
    await eventually(async () => expect((await store.listRuns())[0].beats).toBeGreaterThan(8));

    const own = store.forTenant(early.tenant);
    const error = new ApiError("stopping", "Reaped.");
    expect(await own.failRun(early, error)).toBe(false);
    await eventually(async () =>
      expect(await own.failRun((await store.listRuns())[0], error)).toBe(true),
    );
    answer.release();
    await here.stop();
    expect((await there.replay(id)).response.error.message).toBe("Reaped.");
  });
});
