import { randomUUID } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import { ask, askOf, check, send } from "../support/ask.ts";
import { figure, median, progress } from "../support/figures.ts";
import { startRouter } from "../support/router.ts";
import { exchangeOf } from "./workloads.ts";

const STARTS = 5;
const STALL_ROUNDS = 3;
const STREAMS = 1000;
const RAMP_GAP_MS = 2;
const LATENCY_TURNS = { warmUp: 5000, measured: 1000 };

/** All that is not CPU time: the start, memory, latency and stalls. Gives the rows of a table. */
export async function measureFootprint(engine) {
  const start = async () => ({
    name: "Callsign",
    ...(await startRouter(["--upstream", engine.origin])),
  });
  const rows = [];

  progress("Starts, and idle memory");
  const [readyMs, megabytes] = [[], []];
  for (let count = 0; count < STARTS; count++) {
    const router = await start();
    await ask(router, askOf("short", { input: "Hi" }));
    await pause(500);
    readyMs.push(router.readyMs);
    megabytes.push(router.megabytes());
    await router.stop();
  }
  rows.push(["Ready after", `${figure(median(readyMs))} ms`, "600 ms"]);
  rows.push(["Idle memory, after one turn", `${figure(median(megabytes))} MB`, "110 MB"]);

  const router = await start();
  progress("Time to first token");
  rows.push([
    "Added to the median time to first token",
    `${figure(await addedMs(router, engine))} ms`,
    "1 ms",
  ]);

  progress("Many streams");
  const slow = askOf("slow", { input: "Hi", stream: true });
  const texts = await Promise.all(
    Array.from({ length: STREAMS }, (_, at) =>
      streamWhenTaken(router, slow.body, at * RAMP_GAP_MS),
    ),
  );
  if (router.refusals) progress(`${router.refusals} refusals, so fewer streams ran at once`);
  for (const text of texts) check(router, slow.model, text);
  rows.push([
    "Peak memory with 1,000 streams, at a delta each 50 ms",
    `${figure(router.peakMegabytes())} MB`,
    "400 MB",
  ]);

  progress("Stalls");
  for (const [name, inputOf] of STALLS) {
    const gaps = [];
    for (let turn = 0; turn < STALL_ROUNDS; turn++) gaps.push(await stallOf(router, inputOf()));
    rows.push([
      `A stream's longest pause while ${name}`,
      `${figure(Math.max(...gaps))} ms`,
      "20 ms",
    ]);
  }
  await router.stop();
  return rows;
}

/** Asks again after a 503, as an SDK does, since a busy machine makes the router refuse some. */
async function streamWhenTaken(router, request: string, waitMs: number): Promise<string> {
  await pause(waitMs);
  const { statusCode, headers, body } = await send(router, request);
  const text = await body.text();
  if (statusCode !== 503) return text;
  router.refusals = (router.refusals ?? 0) + 1;
  return streamWhenTaken(router, request, 1000 * Number(headers["retry-after"]));
}

/** Asks the router and the engine in turn, with one request at a time. */
async function addedMs(router, engine): Promise<number> {
  const { body } = askOf("short", { input: "Hi", stream: true });
  const direct = { ...engine, path: "/v1/chat/completions" };

  async function firstTokenMs(gateway): Promise<number> {
    const startedAt = performance.now();
    let ms: number | undefined;
    for await (const bytes of (await send(gateway, body)).body) {
      if (bytes.includes(" one")) ms ??= performance.now() - startedAt;
    }
    return ms;
  }

  const [through, without] = [[], []];
  for (let turn = -LATENCY_TURNS.warmUp; turn < LATENCY_TURNS.measured; turn++) {
    const pair = [await firstTokenMs(router), await firstTokenMs(direct)];
    if (turn < 0) continue;
    through.push(pair[0]);
    without.push(pair[1]);
  }
  return median(through) - median(without);
}

const opening = (text = "") => ({ role: "user", content: randomUUID() + text });

/** A commit of 10 MB fills SQLite's log, so that a checkpoint follows it. */
const STALLS = [
  ["a short turn is committed", () => [opening()]],
  [
    "10 MB in 8,000 items are committed",
    () => [opening(), ...Array.from({ length: 4000 }, (_, at) => exchangeOf(at)).flat()],
  ],
  ["10 MB in one item are committed", () => [opening("word ".repeat(2e6))]],
  [
    "10 MB in 100 parts of one item are committed",
    () => [
      opening(),
      { role: "user", content: Array(100).fill({ type: "input_text", text: "word ".repeat(2e4) }) },
    ],
  ],
] as const;

/** Watches a stream with a delta each 2 ms, from the last tokens of another turn until that has ended. */
async function stallOf(router, input): Promise<number> {
  const turn = askOf("paced", { input, stream: true });
  const reply = await send(router, turn.body);
  await pause(1000);

  const ticking = await send(router, askOf("ticking", { input: "Hi", stream: true }).body);
  let [last, longest] = [performance.now(), 0];
  ticking.body
    .on("error", () => {})
    .on("data", () => {
      longest = Math.max(longest, performance.now() - last);
      last = performance.now();
    });

  const text = await reply.body.text();
  await pause(50);
  ticking.body.destroy();
  check(router, turn.model, text);
  return longest;
}
