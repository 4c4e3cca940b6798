import { STATELESS, startGateway } from "../peers/gateways.ts";
import { startEngine, startGrpcEngine } from "../support/engine.ts";
import { figure, median, printTable, progress } from "../support/figures.ts";
import { startPostgres } from "../support/postgres.ts";
import type { Target } from "../support/targets.ts";
import { runWorkload } from "./load.ts";

/** V8 takes thousands of requests to compile Callsign's code, however long those take. */
const FIRST_WARM_UP_REQUESTS = 6000;
const WARM_UP_SECONDS = { Callsign: 2, peer: 0.3 };

/** One request from each client takes these several seconds, so they have only one round. */
const SLOW_PEERS = ["LiteLLM", "ogx"];

/** A chain cannot be cut short. A gateway skips a round if its earlier ones took so many times too long. */
const MOST_OVERRUN = 5;

/** Callsign's CPU time, as a multiple of smg's. */
const TARGETS = { chain: { below: 1 }, "chain-100": { below: 1 }, paced: { atMost: 2 } };

/** Measures Callsign and its peers in one set-up, and prints their table. */
export async function compareGateways(setUp, options) {
  const { protocol, storage, title } = setUp;
  const workloads = options.workloads ?? setUp.workloads;
  const peers = setUp.peers.filter((name) => options.peers.includes(name));
  progress(title);

  const engine = await (protocol === "grpc" ? startGrpcEngine() : startEngine());
  const postgres = storage === "postgres" ? await startPostgres() : undefined;
  const gateways = [];
  for (const name of ["Callsign", ...peers]) {
    const db = storage === "memory" ? ":memory:" : await postgres?.freshDatabase();
    const place = { engine: engine.origin, protocol, db };
    gateways.push(await startGateway(name, place, options.nodeFlags));
  }

  if (!options.warmUp) await compile(gateways[0]);
  const columns = [];
  for (const workload of workloads) {
    columns.push(await measureWorkload(gateways, postgres, workload, options));
  }
  for (const each of [...gateways, postgres, engine]) await each?.stop();

  printTable([title, ...workloads], rowsOf(gateways, columns, postgres !== undefined));
  const costs = workloads.map((workload, at) => ({ workload, ...columns[at] }));
  for (const column of costs) printNotes(column);
  return { title, costs, targets: costs.flatMap((column) => targetsIn(title, column)) };
}

/** Gives each gateway's CPU time for a request in each round, or else why it has none. */
async function measureWorkload(gateways, postgres, workload: string, options) {
  const able = gateways.filter(
    ({ name }) => !workload.startsWith("chain") || !STATELESS.includes(name),
  );
  const results = Object.fromEntries(able.map(({ name }) => [name, { own: [], database: [] }]));
  const spentSeconds = Object.fromEntries(able.map(({ name }) => [name, 0]));

  async function measure(gateway, result): Promise<void> {
    if (result.own.length === 0) await warmUp(gateway, workload, options.warmUp);
    const before = [gateway.cpuMs(), postgres?.cpuMs(), performance.now()];
    gateway.lostAt = undefined;
    const requests = await runWorkload(gateway, workload, options.seconds);
    result.lostAt ??= gateway.lostAt;
    result.own.push((gateway.cpuMs() - before[0]) / requests);
    if (postgres) result.database.push((postgres.cpuMs() - before[1]) / requests);

    const seconds = (performance.now() - before[2]) / 1000;
    spentSeconds[gateway.name] += seconds;
    progress(
      `${workload}, ${gateway.name}: ${figure(result.own.at(-1))} ms (${figure(seconds)} s)`,
    );
  }

  for (let round = 0; round < options.rounds; round++) {
    for (const gateway of able) {
      const result = results[gateway.name];
      const allowed = SLOW_PEERS.includes(gateway.name) ? 0 : MOST_OVERRUN * options.seconds;
      if (result.failure || spentSeconds[gateway.name] > allowed * round) continue;
      await measure(gateway, result).catch((error) => {
        if (gateway.name === "Callsign") throw error;
        result.failure = error.message;
      });
    }
  }
  return results;
}

async function compile(router): Promise<void> {
  for (let requests = 0; requests < FIRST_WARM_UP_REQUESTS; ) {
    requests += await runWorkload(router, "short", 0.5);
  }
}

/** A peer compiles nothing, so it only has to open its connections and load its modules. */
async function warmUp(gateway, workload: string, seconds = WARM_UP_SECONDS.Callsign) {
  const shorter = workload === "chain" ? "chain-100" : workload;
  if (gateway.name === "Callsign") await runWorkload(gateway, shorter, seconds);
  else if (!gateway.clients) await runWorkload(gateway, "short", WARM_UP_SECONDS.peer);
}

/** The median of the rounds in which both ran. */
function ratioOf(ours, theirs): number {
  const rounds = Math.min(ours.own.length, theirs.own.length);
  return median(ours.own.slice(0, rounds).map((ms, round) => ms / theirs.own[round]));
}

export const markOf = ({ lostAt }) => (lostAt ? " †" : "");

function printNotes({ workload, ...results }): void {
  for (const [name, { failure, lostAt }] of Object.entries(results)) {
    if (failure) console.log(`\n${name} fails ${workload}. ${failure}`);
    else if (lostAt) {
      console.log(`\n† From turn ${lostAt} of ${workload}, ${name} left out part of the history.`);
    }
  }
}

function rowsOf(gateways, columns, hasDatabase: boolean) {
  const rowOf = (heading: string, name: string, read) => [
    heading,
    ...columns.map((column) => {
      if (!column[name]) return "";
      if (column[name].failure) return "fails";
      return figure(read(column[name], column)) + markOf(column[name]);
    }),
  ];

  return [
    ...gateways.map(({ name, label }) => rowOf(`${label}, ms`, name, ({ own }) => median(own))),
    ...gateways
      .slice(1)
      .map(({ name }) =>
        rowOf(`Callsign ÷ ${name}`, name, (theirs, { Callsign }) => ratioOf(Callsign, theirs)),
      ),
    ...(hasDatabase ? gateways : []).map(({ name }) =>
      rowOf(`PostgreSQL for ${name}, ms`, name, ({ database }) => median(database)),
    ),
  ];
}

function targetsIn(title: string, { workload, Callsign, smg }): Target[] {
  if (!TARGETS[workload] || !smg || smg.failure) return [];
  const name = `${title}: CPU for ${workload} ÷ smg's${markOf(smg)}`;
  return [{ name, measured: ratioOf(Callsign, smg), ...TARGETS[workload] }];
}
