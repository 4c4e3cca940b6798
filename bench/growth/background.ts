import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { Agent } from "undici";
import { findFreePort } from "../../e2e/support/server-process.ts";
import { COMMAND } from "../../test/support/project.ts";
import { check } from "../support/ask.ts";
import { startEngine } from "../support/engine.ts";
import { median, printTable, progress } from "../support/figures.ts";
import { startPostgres } from "../support/postgres.ts";
import { newFolder, startProcess } from "../support/process.ts";
import { SCRIPTS, textOf } from "../support/scripts.ts";

const MODEL = "rapid";
const STREAMS = 600;
const TENANTS = ["busy", "other"];
const TURN_GAP_MS = 50;

/** Streams start over this time, as a burst of connections would measure the listen queue. */
const RAMP_MS = 2000;

/** One stream in this many is kept whole for the checker. Of the others, only the end is kept. */
const CHECKED_ONE_IN = 50;
const TAIL_BYTES = 64 * 1024;

const HEAD = [
  `${STREAMS} background streams at a delta each 5 ms`,
  "Failed",
  "Duration, against the ideal",
  "Router's CPU, µs a delta",
  "Another tenant's turn, median ms",
  "Its slowest, ms",
];

const keyOf = (tenant: string) => `sk-benchmark-${tenant}`;

async function startWithTenants(engines, db: string, nodeFlags: string[]) {
  const [config, port] = [join(newFolder(), "callsign.yaml"), await findFreePort()];
  const keys = TENANTS.map((tenant) => ({ key: keyOf(tenant), tenant }));
  const upstreams = Object.entries(engines).map(([name, { origin }]) => ({
    name,
    urls: [origin],
    models: [name],
  }));
  writeFileSync(config, JSON.stringify({ db, port, keys, upstreams }));
  return startProcess([process.execPath, ...nodeFlags, COMMAND, "serve", "--config", config], port);
}

function clientOf({ origin }, tenant: string) {
  const connections = new Agent();
  const headers = { "content-type": "application/json", authorization: `Bearer ${keyOf(tenant)}` };
  return {
    close: () => connections.close(),
    post: (body: object) =>
      connections.request({
        origin,
        path: "/v1/responses",
        method: "POST",
        headers,
        body: JSON.stringify({ input: "Hi", ...body }),
      }),
  };
}

/** Times a stream. Throws unless it completed with all of the engine's text. */
async function timeStream(client, isChecked: boolean) {
  const startedAt = performance.now();
  const { body } = await client.post({ model: MODEL, background: true, stream: true });
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body) {
    bytes += chunk.length;
    chunks.push(chunk);
    while (!isChecked && bytes - chunks[0].length > TAIL_BYTES) bytes -= chunks.shift().length;
  }
  const ms = performance.now() - startedAt;

  const text = Buffer.concat(chunks).toString();
  const [, last = ""] = text.split("event: response.completed\n");
  if (!last.includes(textOf(SCRIPTS[MODEL]))) throw new Error(text.slice(-300));
  return { ms, whole: isChecked ? text : undefined };
}

async function timeTurn(client): Promise<number> {
  const startedAt = performance.now();
  const text = await (await client.post({ model: "short" })).body.text();
  const ms = performance.now() - startedAt;
  check({ name: "Callsign" }, "short", text);
  return ms;
}

/** Runs one tenant's streams, while another sends small stored turns. */
export async function measureOn(engine, db: string, nodeFlags: string[], count = STREAMS) {
  // The streams saturate their mock engine, whose delays must not count as the router's.
  const idle = await startEngine();
  const router = await startWithTenants({ [MODEL]: engine, short: idle }, db, nodeFlags);
  const [busy, other] = TENANTS.map((tenant) => clientOf(router, tenant));
  for (let turn = 0; turn < 20; turn++) await timeTurn(other);

  const cpuBefore = router.cpuMs();
  const streams = Array.from({ length: count }, async (_, at) => {
    await pause((at / count) * RAMP_MS);
    return timeStream(busy, at % CHECKED_ONE_IN === 0);
  });
  let outcomes: PromiseSettledResult<{ ms: number; whole?: string }>[] | undefined;
  void Promise.allSettled(streams).then((all) => {
    outcomes = all;
  });

  const turns = [];
  while (!outcomes) {
    turns.push(await timeTurn(other));
    await pause(TURN_GAP_MS);
  }
  const cpuMs = router.cpuMs() - cpuBefore;
  await Promise.all([busy.close(), other.close()]);
  await Promise.all([router.stop(), idle.stop()]);

  const ended = outcomes.flatMap(({ value }) => value ?? []);
  for (const { whole } of ended) if (whole) check({ name: "Callsign" }, MODEL, whole);
  const failure = outcomes.find(({ reason }) => reason);
  if (failure) progress(`The first failure: ${failure.reason.message}`);

  const { words, gapMs } = SCRIPTS[MODEL];
  return [
    count - ended.length,
    median(ended.map(({ ms }) => ms)) / (words * gapMs),
    (cpuMs * 1000) / (count * words),
    median(turns),
    Math.max(...turns),
  ];
}

export async function measureBackground(engine, { nodeFlags }) {
  progress(`${STREAMS} background streams`);
  const onSqlite = await measureOn(engine, "callsign.db", nodeFlags);
  const postgres = await startPostgres();
  const onPostgres = await measureOn(engine, await postgres.freshDatabase(), nodeFlags);
  await postgres.stop();

  printTable(HEAD, [
    ["SQLite", ...onSqlite],
    ["PostgreSQL", ...onPostgres],
  ]);
  const load = `${STREAMS} background streams on PostgreSQL`;
  const targets = [
    { name: `${load}: failed`, measured: onPostgres[0], atMost: 0 },
    { name: `${load}: another tenant's slowest turn, ms`, measured: onPostgres.at(-1), below: 250 },
  ];
  return { targets };
}
