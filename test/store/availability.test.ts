import Database from "better-sqlite3";
import { expect, it, onTestFinished } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { temporaryDatabase } from "../support/database.ts";
import { describeWithPostgres } from "../support/postgres.ts";
import { eventually, openReplica, startNetwork } from "./replicas.ts";
import { commit } from "./turns.ts";

const refusal = (reason) => ({
  kind: "storageFailed",
  status: 503,
  message: expect.stringMatching(reason),
});

it("an SQLite file is unavailable while another program is known to hold its lock", async () => {
  const path = temporaryDatabase();
  const root = await openStore(path);
  onTestFinished(() => root.close());
  const store = root.forTenant("team");
  const id = await commit(store, {});
  const other = new Database(path).exec("begin immediate");

  await expect(root.ping()).rejects.toMatchObject(refusal(/is locked/));
  await store.getResponse(id);
  await expect(store.checkAvailable()).rejects.toMatchObject(refusal(/not begun/));

  other.close();
  await eventually(() => store.checkAvailable());
  await root.ping();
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
