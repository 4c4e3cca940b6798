import Database from "better-sqlite3";
import { expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { textReply } from "../support/chat-frames.ts";
import { temporaryDatabase } from "../support/database.ts";
import { describeWithPostgres } from "../support/postgres.ts";
import { eventually, openReplica, startNetwork } from "./replicas.ts";
import { commit } from "./turns.ts";

const refusal = (reason) => ({
  kind: "storageFailed",
  status: 503,
  message: expect.stringMatching(reason),
});

it("a stored turn is refused without the engine while another program holds SQLite's lock", async () => {
  const db = temporaryDatabase();
  const { callsign, engine } = await startWithEngine([textReply()], { db });
  engine.list({ id: "test-model" });
  const { id } = await callsign.create({ input: "Hi" });
  const other = new Database(db).exec("begin immediate");
  const readiness = async () => (await callsign.request("GET", "/readiness")).status;

  // The first write shows that the lock is held, and a read that succeeds does not disprove it.
  expect((await callsign.request("POST", "/v1/conversations", {})).status).toBe(503);
  await callsign.get(`/v1/responses/${id}`);
  const { status, headers, error } = await callsign.attempt({ input: "Hi" });
  expect([status, headers.get("retry-after"), engine.requests.length]).toEqual([503, "1", 1]);
  expect(error.message).toContain("not begun");
  expect(await readiness()).toBe(503);
  await callsign.create({ input: "Hi", store: false });

  other.close();
  await eventually(async () => expect(await readiness()).toBe(200));
  await callsign.create({ input: "Hi" });
});

describeWithPostgres("PostgreSQL", (server) => {
  it("is unavailable while a transaction is overdue and a probe gets no answer", async () => {
    const network = await startNetwork(await server.freshDatabase());
    const store = await openReplica(network.url);
    network.state = "frozen";
    await store.checkAvailable();

    const committing = commit(store, {});
    await eventually(() =>
      expect(store.checkAvailable()).rejects.toMatchObject(refusal(/no answer/)),
    );

    network.thaw();
    await committing;
    await store.checkAvailable();
  });

  it("is available to the first request after an outage, and is then asked no more", async () => {
    const network = await startNetwork(await server.freshDatabase());
    const store = await openReplica(network.url);
    network.state = "down";
    await expect(commit(store, {})).rejects.toMatchObject({ kind: "storageFailed" });
    await expect(store.checkAvailable()).rejects.toMatchObject(refusal(/not begun/));

    network.state = "up";
    await store.checkAvailable();
    const { roundTrips } = network;
    await store.checkAvailable();
    expect(network.roundTrips).toBe(roundTrips);
  });
});
