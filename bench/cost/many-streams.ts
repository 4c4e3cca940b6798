import { setTimeout as pause } from "node:timers/promises";
import { startGateway } from "../peers/gateways.ts";
import { askOf, check } from "../support/ask.ts";
import { median, printTable, progress } from "../support/figures.ts";
import { bodyOf, readRawStream, statusOf } from "../support/raw-stream.ts";
import { SCRIPTS } from "../support/scripts.ts";
import { runWorkload } from "./load.ts";

const STREAMS = 1000;
/** The streams begin one after another, so all run together for the last 6 of the first one's 8 s. */
const RAMP_MS = 2000;
const WARM_UP_SECONDS = 4;

const { words, gapMs } = SCRIPTS.steady;
const REQUEST = askOf("steady", { input: "Hi", stream: true });

/** Whether 1,000 streams keep their pace. The same load straight to the mock is the floor. */
export async function measureManyStreams(engine, { nodeFlags, warmUp = WARM_UP_SECONDS }) {
  progress("1,000 streams");
  const direct = { ...engine, name: "The mock alone", path: "/v1/chat/completions" };
  const floor = await runStreams(direct);

  const setUp = { engine: engine.origin, protocol: "chat" };
  const router = await startGateway("Callsign", setUp, nodeFlags);
  await runWorkload(router, "burst", warmUp);
  const through = await runStreams(router);
  await router.stop();

  printTable(
    [
      "1,000 streams, a delta each 20 ms",
      "Median ÷ ideal",
      "Slowest ÷ ideal",
      "Longest pause, ms",
      "CPU per delta, µs",
      "Refused or reset",
    ],
    [floor, through].map((row) => Object.values(row)),
  );
  return {
    targets: [
      {
        name: "1,000 streams: the slowest ÷ its ideal duration",
        measured: through.slowest,
        atMost: 1.1,
      },
      { name: "1,000 streams: refused or reset", measured: through.refused, atMost: 0 },
    ],
  };
}

async function runStreams(gateway) {
  const url = new URL(gateway.path ?? "/v1/responses", gateway.origin);
  const before = gateway.cpuMs();
  const streams = await Promise.all(
    Array.from({ length: STREAMS }, async (_, at) => {
      await pause((at * RAMP_MS) / STREAMS);
      return readRawStream(url, REQUEST.body);
    }),
  );
  const cpuMs = gateway.cpuMs() - before;

  const served = streams.filter((stream) => stream && statusOf(stream) !== 503);
  for (const stream of served) check(gateway, REQUEST.model, bodyOf(stream));
  const ratios = served.map(({ durationMs }) => durationMs / (words * gapMs));

  return {
    name: gateway.name,
    median: median(ratios),
    slowest: Math.max(...ratios),
    pauseMs: Math.max(...served.map(({ pauseMs }) => pauseMs)),
    microseconds: (1000 * cpuMs) / (served.length * words),
    refused: STREAMS - served.length,
  };
}
