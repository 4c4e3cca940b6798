import { describe, expect, it } from "vitest";
import { Pacer } from "../../src/base/pacer.ts";
import { Journal } from "../../src/frontends/responses/background/journal.ts";
import { JournalReader } from "../../src/frontends/responses/background/journal-reader.ts";
import { JournalWriter } from "../../src/frontends/responses/background/journal-writer.ts";
import { MemoryBudget } from "../../src/server/memory-budget.ts";
import { DEFAULT_TIMINGS } from "../../src/turn/heartbeat.ts";
import { eventually, gateCommits } from "../store/replicas.ts";
import { openFor } from "../store/transfers.ts";
import { turnOf } from "../store/turns.ts";
import { callReply, finish, say, textReply, think } from "../support/chat-frames.ts";
import { rowsIn, temporaryDatabase, withDatabase } from "../support/database.ts";
import { held, startEngine } from "../support/engine.ts";
import { metricOf } from "../support/fleet.ts";
import { textOf, WEATHER } from "../support/items.ts";
import { describeWithPostgres, query } from "../support/postgres.ts";
import { describeOnBoth, idOf, joined, pathOf, startReplica } from "./replicas.ts";

const DELTA = "response.output_text.delta";
const times = (length, make) => Array.from({ length }, (_, at) => make(at));

describeOnBoth("a journal", (database) => {
  it("stores the request's tools once, and replays the stream byte for byte", async () => {
    const logprobs = { content: [{ token: "!", logprob: -1, bytes: [33], top_logprobs: [] }] };
    const engine = await startEngine([
      ...[think("H"), think("m"), ...times(600, (at) => say(`${at} \0語`))],
      { choices: [{ index: 0, delta: { content: "!" }, logprobs }] },
      ...[say("x".repeat(2000)), ...callReply("Paris")],
    ]);
    const db = await database();
    const callsign = await startReplica(db, engine);
    const tools = [{ ...WEATHER, description: "d".repeat(100_000) }];
    const request = { tools, instructions: "Be brief.", metadata: { a: "b" }, top_logprobs: 1 };
    const live = await callsign.stream({ input: "Hi", background: true, ...request });

    const snapshots = live.events.flatMap(({ response }) => response ?? []);
    expect(snapshots).toMatchObject(times(4, () => request));
    expect(live.events.filter(({ type }) => type === DELTA)).toHaveLength(602);
    expect((await callsign.replay(live.response.id)).text).toBe(live.text);
    expect(JSON.stringify(await rowsIn(db)).length).toBeLessThan(175_000);
  });
});

describe("a stream", () => {
  async function start(answer) {
    const db = temporaryDatabase();
    return { db, callsign: await startReplica(db, await startEngine(answer)) };
  }

  it("on the run's own replica does not read the journal back", async () => {
    const answer = held([say("Sun")], textReply("ny."));
    const { db, callsign } = await start(answer);
    withDatabase(db, (file) =>
      file.exec(`create trigger spoil after insert on journal
        begin update journal set body = 'unreadable'; end`),
    );
    const stream = await callsign.begin();
    await stream.until(DELTA);
    answer.release();
    expect(textOf(await stream.end())).toBe("Sunny.");
  });

  it("that resumes an ended response does not read what its client has", async () => {
    const answer = held([say("Sun")], textReply("ny."));
    const { db, callsign } = await start(answer);
    const stream = await callsign.begin();
    await stream.until(DELTA);
    const seen = [...stream.events];
    answer.release();
    await stream.end();

    const after = seen.length - 1;
    const spoilt = withDatabase(db, (file) =>
      file.prepare("update journal set body = 'unreadable' where last_event <= ?").run(after),
    );
    expect(spoilt.changes).toBeGreaterThan(0);
    expect(await joined(seen, await callsign.follow(idOf(stream), after))).toEqual(stream.events);
  });

  it("gives back its memory when its client leaves, though the run goes on", async () => {
    const { callsign } = await start(held([say("x".repeat(500_000))]));
    const heldBytes = () => metricOf(callsign, "callsign_memory_held_bytes");
    const stream = await callsign.begin();
    await stream.until(DELTA);
    const before = await heldBytes();

    stream.leave();
    await eventually(async () => expect(await heldBytes()).toBeLessThan(before - 490_000));
    expect((await callsign.get(pathOf(idOf(stream)))).status).toBe("in_progress");
  });

  it("counts its run's pending events and a bounded part of those that it has not read", async () => {
    const root = await openFor(":memory:");
    const [store, turn] = [root.forTenant("team"), turnOf({ background: true })];
    await store.openRun(turn);
    const { id } = turn.response;

    const budget = new MemoryBudget(100e6, () => {});
    const [controller, memory] = [new AbortController(), budget.open("team")];
    const shared = {
      writer: new JournalWriter(root),
      pacer: new Pacer(),
      timings: DEFAULT_TIMINGS,
    };
    const local = new Journal({ tenant: "team", controller, memory, ...shared });
    local.open(id);
    const reader = new JournalReader({ id, store, memory, local, signal: controller.signal }, -1);

    for (let sequence_number = 0; sequence_number < 4; sequence_number++) {
      const before = budget.held;
      local.send({ type: "keepalive", sequence_number, note: "x".repeat(1_100_000) });
      expect(budget.held - before).toBeGreaterThan(1_100_000);
      await local.backlog();
      expect(local.storedLength).toBe(sequence_number + 1);
      expect(budget.held / 1e6).toBeCloseTo(1.1);
    }
    for (let sequence_number = 0; sequence_number < 4; sequence_number++) {
      expect((await reader.next()).events).toMatchObject([{ event: { sequence_number } }]);
      expect(budget.held / 1e6).toBeCloseTo(1.1);
    }
  });
});

describeWithPostgres("many background responses", (server) => {
  it("are announced only once stored, share transactions, and renew while one waits", async () => {
    const answer = held([say("Sun")], finish());
    const db = await server.freshDatabase();
    const routerOptions = { heartbeatMs: 50 };
    const callsign = await startReplica(db, await startEngine(answer), { routerOptions });
    const gate = await gateCommits(db, "insert", "journal");
    const first = await callsign.begin();
    let isAnnounced = false;
    const announced = first.until("response.created").then(() => {
      isAnnounced = true;
    });
    await gate.blocked(1);

    const streams = await Promise.all(times(20, () => callsign.begin()));
    await eventually(async () =>
      expect(await query(db, "select from callsign.runs where beats > 1")).toHaveLength(20),
    );
    expect(isAnnounced).toBe(false);

    await gate.open();
    await Promise.all([announced, ...streams.map((stream) => stream.until("response.created"))]);
    const firstRows =
      "select distinct on (response) xmin::text from callsign.journal order by response, seq";
    expect(new Set((await query(db, firstRows)).map(({ xmin }) => xmin)).size).toBeLessThan(10);
    answer.release();
    for (const stream of [first, ...streams]) expect(textOf(await stream.end())).toBe("Sun");
  });

  it("leave connections to other turns while their ends wait for the database", async () => {
    const db = await server.freshDatabase();
    const store = await openFor(db);
    const gate = await gateCommits(db, "delete", "runs");
    const team = store.forTenant("team");
    const turns = times(20, () => turnOf({ background: true }));
    for (const turn of turns) await team.openRun(turn);
    const ending = Promise.all(turns.map((turn) => team.finishRun(turn, [])));
    await gate.blocked(2);

    await team.commitTurn(turnOf({}));
    await store.forTenant("other").openRun(turnOf({ background: true }));
    await gate.open();
    expect(await ending).toEqual(times(20, () => true));
  });
});
