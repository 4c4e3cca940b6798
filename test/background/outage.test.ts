import { once } from "node:events";
import { expect, it } from "vitest";
import { eventually, gateCommits, startNetwork } from "../store/replicas.ts";
import { callReply, finish, say } from "../support/chat-frames.ts";
import { rowsIn } from "../support/database.ts";
import { held, startEngine, toSse } from "../support/engine.ts";
import { callsOf, textOf, WEATHER } from "../support/items.ts";
import { describeWithPostgres } from "../support/postgres.ts";
import { idOf, pathOf, startReplica, startReplicas } from "./replicas.ts";

const DELTA = "response.output_text.delta";

/** A replica whose way to the database can fail, in the middle of a reply that the test writes. */
async function startBehindNetwork(server, routerOptions) {
  const url = await server.freshDatabase();
  const network = await startNetwork(url);
  let upstream;
  const engine = await startEngine((response) => {
    upstream = response.writeHead(200, { "content-type": "text/event-stream" });
    upstream.write(toSse([say("Sun")]));
  });
  const here = await startReplica(network.url, engine, { routerOptions });
  const stream = await here.begin({ tools: [WEATHER] });
  await stream.until(DELTA);

  const logged = (text) =>
    eventually(() => expect(here.logs.map(({ msg }) => msg)).toContain(text));
  return { network, here, stream, upstream, logged };
}

describeWithPostgres("a background response whose database fails", (server) => {
  it("goes on without a gap if the database returns in time", async () => {
    const { network, stream, upstream, logged } = await startBehindNetwork(server);
    network.state = "down";
    upstream.write(toSse([say("ny")]));
    await logged("Background runs could not be tended");

    network.state = "up";
    upstream.end(toSse([say("."), ...finish()]));
    const response = await stream.end();
    expect([response.status, textOf(response)]).toEqual(["completed", "Sunny."]);
  });

  it("is not refused once it is queued, even if its journal cannot be read at first", async () => {
    const url = await server.freshDatabase();
    const network = await startNetwork(url);
    const answer = held([say("Sun")], finish());
    const here = await startReplica(network.url, await startEngine(answer));
    const gate = await gateCommits(url, "insert", "runs");

    const beginning = here.begin();
    await gate.blocked(1);
    network.state = "down";
    await gate.open();
    const stream = await beginning;

    network.state = "up";
    await stream.until(DELTA);
    answer.release();
    const response = await stream.end();
    expect([response.status, textOf(response)]).toEqual(["completed", "Sun"]);
  });

  it("fails, with no call done, if it ended meanwhile", async () => {
    const started = await startBehindNetwork(server, { heartbeatMs: 50 });
    const { network, here, stream, upstream, logged } = started;
    network.state = "down";
    upstream.end(toSse(callReply("Paris")));
    await logged("Response not stored");

    network.state = "up";
    const response = await stream.end();
    expect(response.status).toBe("failed");
    expect(callsOf(response)).toEqual([]);
    const done = stream.events.filter(({ type }) => type.endsWith(".done"));
    expect(JSON.stringify(done)).not.toContain("Paris");
    expect(await here.get(pathOf(response.id))).toEqual(response);
  });

  it("lets its upstream go, and fails, if the outage lasts too long", async () => {
    const started = await startBehindNetwork(server, { heartbeatMs: 50, stallMs: 50 });
    const { network, stream, upstream, logged } = started;
    network.state = "down";
    upstream.write(toSse(Array.from({ length: 3000 }, () => say("word ".repeat(100)))));
    await once(upstream, "close");
    await logged("Response not stored");

    network.state = "up";
    const response = await stream.end();
    expect([response.status, textOf(response)]).toEqual(["failed", "Sun"]);
  });

  it("shows its last events only with its turn, which a waiting cancel leaves alone", async () => {
    const answer = held([say("Sun")], callReply("Paris"));
    const { db, here, there } = await startReplicas(await server.freshDatabase(), [answer]);
    const stream = await here.begin({ tools: [WEATHER] });
    await stream.until(DELTA);
    const gate = await gateCommits(db, "delete", "runs");
    answer.release();
    await gate.blocked(1);

    const id = idOf(stream);
    const cancelling = there.cancel(id);
    await gate.blocked(2);
    expect((await there.get(pathOf(id))).status).toBe("in_progress");
    expect(JSON.stringify((await rowsIn(db)).journal)).not.toContain("arguments.done");

    await gate.open();
    expect((await cancelling).status).toBe("completed");
    expect(await stream.end()).toEqual(await cancelling);
  });
});
