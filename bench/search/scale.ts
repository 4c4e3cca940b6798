import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startEmbedder } from "../support/engine.ts";
import { median, printTable, progress } from "../support/figures.ts";
import { startOn } from "./databases.ts";
import { madeUpText, seededRandom, WORDS_PER_CHUNK } from "./made-up-text.ts";
import { addTexts, chunksOf, RANKINGS, search } from "./vector-store.ts";

const CHUNKS_PER_FILE = 500;
const SEARCHES = 15;
const WORDS_PER_QUERY = 8;
const MAX_PAUSE_MS = 20;
const IDLE_MS = 4000;

const WATCHER = fileURLToPath(new URL("stream-watcher.ts", import.meta.url));

/** Does some work beside a stream with a delta every 2 ms. Gives its result and the stream's longest pause. */
async function besideStream(router, work) {
  const body = JSON.stringify({ model: "ticking", input: "Hi", stream: true, store: false });
  const args = [...process.execArgv, WATCHER, `${router.origin}/v1/responses`, body];
  const watcher = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
  await once(watcher.stdout, "readable");
  const printed = text(watcher.stdout);

  const result = await work().finally(() => watcher.stdin.end());
  const pauseMs = Number.parseFloat(await printed);
  if (Number.isNaN(pauseMs))
    throw new Error(`The stream has failed:\n${router.log().slice(-2000)}`);
  return { result, pauseMs };
}

async function timed(work): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

function* filesOf(chunks: number, random) {
  for (let made = 0; made < chunks; made += CHUNKS_PER_FILE) {
    const words = Math.min(CHUNKS_PER_FILE, chunks - made) * WORDS_PER_CHUNK;
    yield { name: `${made}.txt`, text: madeUpText(words, random) };
  }
}

/** The median time of a search, for each way to search. */
async function timeSearches(client, store: string, random): Promise<number[]> {
  const queries = Array.from({ length: SEARCHES }, () => madeUpText(WORDS_PER_QUERY, random));
  const medians = [];
  for (const ranking of Object.values(RANKINGS)) {
    const times = [];
    for (const query of queries) {
      times.push(
        await timed(async () => {
          const results = await search(client, store, query, ranking);
          if (results.length < 5) throw new Error(`Too little was found for "${query}".`);
        }),
      );
    }
    medians.push(median(times));
  }
  return medians;
}

async function measureOn(database: string, sizes: number[], servers) {
  const { router, client, stop } = await startOn(database, servers);
  const { id } = await client.vectorStores.create({});
  const random = seededRandom(1);
  const rows = [];
  let held = 0;

  // The first stream is a warm-up.
  await besideStream(router, () => pause(100));
  const idle = await besideStream(router, () => pause(IDLE_MS));
  for (const size of sizes) {
    progress(`${size} chunks on ${database}`);
    const files = filesOf(size - held, random);
    const adding = await besideStream(router, () =>
      timed(() => addTexts(client, id, files, chunksOf(WORDS_PER_CHUNK, 0))),
    );
    const searching = await besideStream(router, () => timeSearches(client, id, random));
    rows.push({
      name: `${size.toLocaleString("en-US")} chunks on ${database}`,
      speeds: [((size - held) * 1000) / adding.result, ...searching.result],
      pauses: [idle.pauseMs, adding.pauseMs, searching.pauseMs],
    });
    held = size;
  }
  await stop();
  return rows;
}

export async function measureScale(engine, { databases, chunks, nodeFlags }) {
  const mock = await startEmbedder();
  const servers = { engine, embedder: { url: mock.origin, model: "random" }, nodeFlags };
  const sizes = chunks.toSorted((one, other) => one - other);
  const rows = [];
  for (const database of databases) rows.push(...(await measureOn(database, sizes, servers)));
  await mock.stop();

  printTable(
    ["Store", "Chunks ingested a second", ...Object.keys(RANKINGS).map((name) => `${name}, ms`)],
    rows.map(({ name, speeds }) => [name, ...speeds]),
  );
  printTable(
    ["A stream's longest pause, ms", "Idle", "During ingestion", "During searches"],
    rows.map(({ name, pauses }) => [name, ...pauses]),
  );
  const targets = rows.map(({ name, pauses }) => ({
    name: `A stream's longest pause during searches of ${name}, ms`,
    measured: pauses.at(-1),
    atMost: MAX_PAUSE_MS,
  }));
  return { targets };
}
