import { once } from "node:events";
import { connect as connectSocket, createServer } from "node:net";
import { onTestFinished, vi } from "vitest";
import { connectPostgres, DEFAULT_TIMING } from "../../src/store/sql/postgres/connect.ts";
import { sqlStore } from "../../src/store/sql-store.ts";
import { connect, query } from "../support/postgres.ts";
import { AMPLE_ROOM } from "./turns.ts";

/** Waits for a condition, however busy the machine is. */
export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

/** One replica's store, for one test: the view of the tenant "team", with the whole as `root`. */
export async function openReplica(url, timing = {}) {
  const root = await sqlStore(
    await connectPostgres(url, "serve", { ...DEFAULT_TIMING, ...timing }),
  );
  root.cacheHistories(AMPLE_ROOM);
  onTestFinished(() => root.close());
  return { ...root.forTenant("team"), root };
}

/** Holds up each transaction just before it commits a change to a table, until `open` is called. */
export async function gateCommits(url, event, table) {
  const keeper = await connect(url);
  onTestFinished(() => keeper.end());
  await keeper.query(`
    create function wait_at_gate() returns trigger language plpgsql
      as 'begin perform pg_advisory_xact_lock_shared(1); return null; end';
    create constraint trigger gate after ${event} on callsign.${table} initially deferred
      for each row execute function wait_at_gate();
    select pg_advisory_lock(1)`);

  return {
    open: () => keeper.query("select pg_advisory_unlock(1)"),
    /** Settles once this many transactions are waiting, for the gate or for each other. */
    blocked: (count) =>
      eventually(async () => {
        const waiting = await query(url, "select from pg_locks where not granted");
        if (waiting.length < count) throw new Error(`Only ${waiting.length} are waiting.`);
      }),
  };
}

/**
 * A network between a replica and the server that can fail. Its `state` is "up", "down" (it drops
 * connections), "silent" (it swallows what is sent) or "frozen" (it keeps that until `thaw`).
 */
export async function startNetwork(url) {
  const target = new URL(url);
  const sockets = new Set();
  const frozen = [];
  let cut;

  const relay = createServer((near) => {
    const far = connectSocket({ host: target.hostname, port: Number(target.port), noDelay: true });
    for (const socket of [near.setNoDelay(), far]) {
      sockets.add(socket);
      socket.on("error", () => {});
    }
    near.on("close", () => far.end());
    far.on("close", () => near.destroy());

    let isAnswered = true;
    far.on("data", (bytes) => {
      isAnswered = true;
      near.write(bytes);
    });
    near.on("data", (bytes) => {
      if (isAnswered) network.roundTrips++;
      isAnswered = false;
      if (network.state === "frozen") return void frozen.push(() => far.write(bytes));
      const isCut = cut && bytes.includes("commit\0");
      if (network.state === "up" && (!isCut || cut.isDelivered)) far.write(bytes);
      if (network.state === "down" || isCut) near.destroy();
      if (isCut) [network.state, cut] = [cut.thenState, undefined];
    });
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    relay.close();
  });

  const network = {
    url: url.replace(`:${target.port}/`, `:${relay.address().port}/`),
    state: "up",
    /** How often a replica has begun to send, at first or after an answer. */
    roundTrips: 0,
    thaw() {
      network.state = "up";
      for (const deliver of frozen.splice(0)) deliver();
    },
    /** Drops the connection that sends the next COMMIT, which the server may or may not get. */
    cutAtCommit(isDelivered, thenState = "up") {
      cut = { isDelivered, thenState };
    },
    hasCut: () => cut === undefined,
  };
  return network;
}
