import { expect, it } from "vitest";
import { converse, itemsOf, promptOf } from "../api/watched.ts";
import { eventually } from "../store/replicas.ts";
import { callReply, finish, say, textReply, think } from "../support/chat-frames.ts";
import { NO_ROWS, rowsIn } from "../support/database.ts";
import { held, status } from "../support/engine.ts";
import { callsOf, output, textOf, typesOf, user, WEATHER } from "../support/items.ts";
import { describeOnBoth, idOf, joined, pathOf, startReplicas } from "./replicas.ts";

const DELTA = "response.output_text.delta";
const halfway = () => held([say("Sun")], [say("ny."), ...finish()]);

describeOnBoth("a background response", (database) => {
  it("is queued at once, and can be polled but not continued while it runs", async () => {
    const answer = halfway();
    const { here, there, engine } = await startReplicas(await database(), [answer, textReply()]);
    const queued = await here.start();
    const path = pathOf(queued.id);
    expect(queued).toMatchObject({ status: "queued", background: true, output: [] });

    await eventually(async () => expect((await there.get(path)).status).toBe("in_progress"));
    const { data: input } = await there.get(`${path}/input_items`);
    const next = { previous_response_id: queued.id, input: "And?" };
    const early = await there.attempt(next);
    expect(input).toHaveLength(1);
    expect([early.status, early.error.param]).toEqual([400, "previous_response_id"]);
    expect(early.error.message).toContain("still running");

    answer.release();
    const ended = await there.ended(queued.id);
    expect([ended.status, textOf(ended)]).toEqual(["completed", "Sunny."]);
    expect((await there.get(`${path}/input_items`)).data).toEqual(input);
    expect((await there.replay(queued.id)).response).toEqual(ended);
    await there.create(next);
    expect(promptOf(engine)).toEqual(["Hi", "Sunny.", "And?"]);
  });

  it("outlives its client, and resumes after any event on another replica", async () => {
    const answer = halfway();
    const { here, there } = await startReplicas(await database(), [answer]);
    const stream = await here.begin();
    await stream.until(DELTA);
    stream.leave();

    const resumed = await there.follow(idOf(stream), stream.events.length - 1);
    answer.release();
    const events = await joined(stream.events, resumed);
    expect(events.slice(0, 3).map(({ type, response }) => [type, response.status])).toEqual([
      ["response.created", "queued"],
      ["response.queued", "queued"],
      ["response.in_progress", "in_progress"],
    ]);
    expect(textOf(events.at(-1).response)).toBe("Sunny.");

    for (const after of events.keys()) {
      const rest = await there.follow(idOf(stream), after);
      expect(await joined(events.slice(0, after + 1), rest)).toEqual(events);
    }
  });

  it("has a call done only once its turn is in the conversation", async () => {
    const frames = callReply("Paris");
    const answer = held(frames.slice(0, 2), frames.slice(2));
    const { here, there } = await startReplicas(await database(), [answer, textReply()]);
    const conversation = await converse(here, [user("Seed")]);
    const stream = await here.begin({ conversation, tools: [WEATHER] });
    await stream.until("response.function_call_arguments.delta");
    expect(await itemsOf(there, conversation)).toHaveLength(1);

    answer.release();
    const { item } = await stream.until("response.output_item.done");
    const items = await itemsOf(there, conversation);
    expect(typesOf(items)).toEqual(["message", "message", "function_call"]);
    expect(callsOf(await stream.end())).toEqual([items[2]]);
    expect(textOf(await there.create({ conversation, input: [output(item.call_id)] }))).toBe(
      "Sunny.",
    );
  });

  it("keeps its history when its parent is deleted meanwhile", async () => {
    const answer = halfway();
    const answers = [textReply("One."), answer, textReply()];
    const { here, engine } = await startReplicas(await database(), answers);
    const parent = await here.create({ input: "First" });
    const { id } = await here.start({ previous_response_id: parent.id });
    await here.delete(pathOf(parent.id));
    answer.release();
    await here.ended(id);

    await here.create({ previous_response_id: id, input: "Last" });
    expect(promptOf(engine)).toEqual(["First", "One.", "Hi", "Sunny.", "Last"]);
  });

  it("is refused with a status, but fails when its upstream refuses", async () => {
    const { here, db } = await startReplicas(await database(), [status(400, "No such thing.")]);
    const refused = await here.attempt({ background: true, input: [output("call_unknown")] });
    expect(refused.status).toBe(400);
    expect(await rowsIn(db)).toEqual(NO_ROWS);

    const { events, response } = await here.stream({ background: true, input: "Hi" });
    expect(typesOf(events).slice(3)).toEqual(["error", "response.failed"]);
    expect(await here.get(pathOf(response.id))).toEqual(response);
  });

  it("is journalled in batches, and is not held up by a client that reads nothing", async () => {
    const words = Array.from({ length: 6000 }, () => say("word ".repeat(100)));
    const answer = held([], [...words, ...finish()]);
    const { here, db } = await startReplicas(await database(), [answer]);
    const { id } = await here.start();
    const unread = await here.follow(id);
    answer.release();

    expect((await here.ended(id)).status).toBe("completed");
    expect((await joined([], unread)).length).toBeGreaterThan(words.length);
    expect((await rowsIn(db)).journal.length).toBeLessThan(words.length / 10);
  });

  it("numbers its keepalives, and is replayed in the replica's dialect", async () => {
    const answer = held([think("Hm")], textReply());
    const settings = { dialect: "open-responses", routerOptions: { keepaliveMs: 5 } };
    const { here, there } = await startReplicas(await database(), [answer], settings);
    const stream = await here.begin();
    await stream.until("response.reasoning.delta");
    await stream.until("callsign:keepalive");
    answer.release();
    await stream.end();

    expect((await there.replay(idOf(stream))).events).toEqual(stream.events);
  });

  it("is another tenant's to no effect", async () => {
    const keys = ["team", "other"].map((tenant) => ({ key: `${tenant}-key-0123456789`, tenant }));
    const answer = halfway();
    const { here } = await startReplicas(await database(), [answer], { keys });
    const { id } = await here.start();
    const stranger = here.withKey(keys[1].key);

    for (const [method, rest] of [
      ["GET", ""],
      ["GET", "?stream=true"],
      ["GET", "/input_items"],
      ["POST", "/cancel"],
      ["DELETE", ""],
    ]) {
      const theirs = await stranger.request(method, pathOf(id) + rest);
      const unknown = await stranger.request(method, pathOf("resp_none") + rest);
      expect([theirs.status, theirs.text]).toEqual([404, unknown.text.replace("resp_none", id)]);
    }
    answer.release();
    expect((await here.ended(id)).status).toBe("completed");
  });

  it("refuses a starting_after that is no sequence number", async () => {
    const { here } = await startReplicas(await database(), [textReply()]);
    const { id } = await here.start();
    for (const after of ["soon", "-2", "1.5", "9".repeat(20)]) {
      const reply = await here.follow(id, after);
      expect([reply.status, (await reply.json()).error.param]).toEqual([400, "starting_after"]);
    }
  });
});
