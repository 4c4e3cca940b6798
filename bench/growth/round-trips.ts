import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { startGateway } from "../peers/gateways.ts";
import { ask, askOf, post } from "../support/ask.ts";
import { median, progress } from "../support/figures.ts";
import { startPostgres } from "../support/postgres.ts";

/** The median leaves out new connections, and the queries that timers make now and then. */
const TURNS = 11;
/** What a turn sends after its reply counts too. */
const SETTLE_MS = 50;

/** A round trip begins whenever a client sends after its server has, so pipelined queries are one. */
async function startCountingProxy(database: string) {
  const url = new URL(database);
  const target = { host: url.hostname, port: Number(url.port), noDelay: true };
  let trips = 0;

  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect(target);
    let isAnswered = true;
    client.on("data", () => {
      if (isAnswered) trips++;
      isAnswered = false;
    });
    server.on("data", () => {
      isAnswered = true;
    });
    client.on("error", () => server.destroy()).pipe(server);
    server.on("error", () => client.destroy()).pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");

  url.port = proxy.address().port;
  return { url: url.href, trips: () => trips, stop: () => proxy.close() };
}

export async function measureRoundTrips(engine, { nodeFlags }) {
  progress("Round trips to PostgreSQL");
  const postgres = await startPostgres();
  const proxy = await startCountingProxy(await postgres.freshDatabase());
  const setUp = { engine: engine.origin, protocol: "chat", db: proxy.url };
  const router = await startGateway("Callsign", setUp, nodeFlags);
  const conversation = (await post(router, "/v1/conversations", {})).id;

  const targets = [];
  for (const [kind, atMost, contextOf] of [
    ["a plain turn", 2, () => ({})],
    ["a chain's turn", 3, (last) => ({ previous_response_id: last?.id })],
    ["a conversation's turn", 5, () => ({ conversation })],
  ]) {
    const counts = [];
    let last: object | undefined;
    for (let turn = 0; turn < TURNS; turn++) {
      const before = proxy.trips();
      last = await ask(router, askOf("short", { input: `Turn ${turn}`, ...contextOf(last) }));
      await pause(SETTLE_MS);
      counts.push(proxy.trips() - before);
    }
    targets.push({
      name: `Round trips to PostgreSQL for ${kind}`,
      measured: median(counts),
      atMost,
    });
  }

  for (const each of [router, proxy, postgres]) await each.stop();
  return { targets };
}
