import { once } from "node:events";
import { connect } from "node:net";
import { pino } from "pino";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseSettings } from "../../src/config/parse-settings.ts";
import { startRouter } from "../../src/server/start-router.ts";
import { openStore } from "../../src/store/open.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { finish, say, textReply } from "../support/chat-frames.ts";
import { clientFor } from "../support/client.ts";
import { serveCommand } from "../support/command.ts";
import { rowsOf, temporaryDatabase } from "../support/database.ts";
import { held, startEngine } from "../support/engine.ts";
import { call } from "../support/items.ts";
import { converse } from "./watched.ts";

describe("a running server", () => {
  it("answers /health without contacting an upstream or filling the log", async () => {
    const { callsign, engine } = await startWithEngine();
    const lines = callsign.logs.length;

    expect(await callsign.get("/health")).toEqual({ status: "ok" });
    expect([engine.requests.length, callsign.logs.length]).toEqual([0, lines]);
  });

  it("counts repairs at /metrics, in Prometheus's format", async () => {
    const { callsign } = await startWithEngine([textReply()], { unanswered_calls: "interrupt" });
    await callsign.create({ conversation: await converse(callsign, [call("a")]), input: "Hi" });
    const { headers, text } = await callsign.request("GET", "/metrics");

    expect(headers.get("content-type")).toMatch(/^text\/plain; version=0.0.4/);
    expect(text).toContain('callsign_repairs_total{upstream="mock",kind="call_interrupted"} 1');
  });

  it("logs one line for each request, under its id and without its text", async () => {
    const { callsign } = await startWithEngine([textReply("private")]);
    const replies = [
      await callsign.attempt({ input: "private" }),
      await callsign.stream({ input: "private" }),
      await callsign.attempt({ input: "private", temperature: 9 }),
      await callsign.request("POST", "/v1/conversations"),
    ];
    await callsign.stop();

    const ids = replies.map(({ headers }) => headers.get("x-request-id"));
    expect(callsign.logs.flatMap(({ request_id }) => request_id ?? [])).toEqual(ids);
    expect(JSON.stringify(callsign.logs)).not.toContain("private");
  });

  it("keeps its port, and a second is told how to choose another", async () => {
    const { port } = new URL((await startCallsign()).url);
    await expect(startCallsign({ port })).rejects.toThrow(/port is in use.*--port/);
  });
});

describe("a server that is closing", () => {
  /** A router whose closing is left to the test. */
  async function start(answer) {
    const engine = await startEngine(answer);
    const config = parseSettings({ port: 0, upstreams: [{ urls: [engine.url] }] }, String);
    const store = await openStore(":memory:");
    onTestFinished(() => store.close());
    const router = await startRouter(config, store, pino({ level: "silent" }));
    return { router, client: clientFor(router.url), store: store.forTenant("default") };
  }

  it("takes no new connection, and lets a running turn end and be stored", async () => {
    const answer = held([say("Half")], finish());
    const { router, client, store } = await start(answer);
    const stream = await client.open({ input: "Hi" });
    const closed = router.close();

    await expect.poll(() => client.get("/health").catch(() => "refused")).toBe("refused");
    answer.release();
    const { id } = await stream.end();
    await closed;
    expect((await store.getResponse(id)).status).toBe("completed");
  });

  it("stores the turns that it cuts off as failed before it has closed", async () => {
    const { router, client, store } = await start(held([say("Half")]));
    const stream = await client.open({ input: "Hi" });
    const { response } = await stream.until("response.created");
    const closed = router.close();
    router.interrupt();
    await closed;

    expect((await store.getResponse(response.id)).status).toBe("failed");
    expect((await stream.end()).status).toBe("failed");
  });

  it("does not wait for a connection on which nothing was ever sent", async () => {
    const { router, client } = await start(textReply());
    const socket = connect(Number(new URL(router.url).port), "127.0.0.1");
    await once(socket, "connect");
    await client.get("/health");

    await Promise.all([router.close(), once(socket, "close")]);
    expect(socket.destroyed).toBe(true);
  });

  it("ends its turns on SIGTERM, and exits with 0", async () => {
    const answer = held([say("Half")], finish());
    const [engine, db] = [await startEngine(answer), temporaryDatabase()];
    const callsign = await serveCommand(["--upstream", engine.url, "--db", db]);
    const stream = await callsign.open({ input: "Hi" });
    callsign.signal("SIGTERM");
    await callsign.until("stdout", /Stopping/);
    answer.release();

    expect((await stream.end()).status).toBe("completed");
    expect((await callsign.ended).code).toBe(0);
    expect(rowsOf(db).responses).toMatchObject([{ status: "completed" }]);
  });
});
