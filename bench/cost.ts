/** What Callsign costs beside nginx and LiteLLM. docs/performance.md has the method. */
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { drawChart } from "./cost/chart.ts";
import { measureFootprint } from "./cost/footprint.ts";
import { FRONT_END_COLUMNS, measureFrontEnds } from "./cost/front-ends.ts";
import { measureLayers } from "./cost/layers.ts";
import { cpuPerRequest } from "./cost/load.ts";
import { startLiteLlm, startNginx } from "./cost/peers.ts";
import { WORKLOADS } from "./cost/workloads.ts";
import { startEngine } from "./support/engine.ts";
import { figure, MACHINE, median, printTable, progress } from "./support/figures.ts";
import { startRouter } from "./support/router.ts";

const ROUNDS = 3;

/** V8 takes thousands of requests to compile Callsign's code. The others have none to compile. */
const SECONDS = {
  Callsign: { warmUp: 12, round: 4 },
  nginx: { warmUp: 0.5, round: 2 },
  LiteLLM: { warmUp: 0, round: 2 },
};

/** At least so many times less than LiteLLM, and at most so many times nginx. */
const TARGETS = { short: [18, 9], burst: [60, 4], paced: [9, 5], tools: [60, 6], agent: [9] };

const { chart, "front-ends": onlyFrontEnds } = parseArgs({
  options: { chart: { type: "string" }, "front-ends": { type: "boolean" } },
}).values;
const engine = await startEngine();

printTable(FRONT_END_COLUMNS, await measureFrontEnds(engine));
if (onlyFrontEnds) {
  await engine.stop();
  process.exit();
}

const gateways = [
  { name: "nginx", ...(await startNginx(engine.origin)) },
  { name: "LiteLLM", ...(await startLiteLlm(engine.origin)) },
  { name: "Callsign", ...(await startRouter(["--upstream", engine.origin])) },
];
const workloads = Object.keys(WORKLOADS);

async function runAll(stage: "warmUp" | "round") {
  const costs = {};
  for (const workload of workloads) {
    costs[workload] = {};
    for (const gateway of gateways) {
      const { name } = gateway;
      costs[workload][name] = await cpuPerRequest(gateway, workload, SECONDS[name][stage]);
    }
    const each = Object.entries(costs[workload]).map(([name, ms]) => `${name} ${figure(ms)} ms`);
    progress(`${stage === "round" ? "Round" : "Warm-up"}, ${workload}: ${each.join(", ")}`);
  }
  return costs;
}

await runAll("warmUp");
const rounds = [];
for (let round = 0; round < ROUNDS; round++) rounds.push(await runAll("round"));
for (const gateway of gateways) await gateway.stop();

const medians = (of) =>
  workloads.map((workload) => median(rounds.map((costs) => of(costs[workload]))));
const costs = Object.fromEntries(gateways.map(({ name }) => [name, medians((each) => each[name])]));
const withTargets = (ratios: number[], index: number, sign: string) =>
  ratios.map((ratio, at) => {
    const target = TARGETS[workloads[at]]?.[index];
    return target ? `${figure(ratio)} (${sign} ${target})` : figure(ratio);
  });

console.log(`\n${MACHINE}`);
printTable(
  ["CPU per request", ...workloads],
  [
    ...["nginx", "Callsign", "LiteLLM"].map((name) => [`${name}, ms`, ...costs[name]]),
    [
      "Times less than LiteLLM (target)",
      ...withTargets(
        medians((each) => each.LiteLLM / each.Callsign),
        0,
        "≥",
      ),
    ],
    [
      "Times nginx (target)",
      ...withTargets(
        medians((each) => each.Callsign / each.nginx),
        1,
        "≤",
      ),
    ],
  ],
);
if (chart) writeFileSync(chart, drawChart(workloads, costs));

printTable(["A short request", "CPU, ms", "Times nginx"], await measureLayers(engine));
printTable(["Callsign alone", "Measured", "Target"], await measureFootprint(engine));
await engine.stop();
