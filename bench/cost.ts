/** What Callsign costs beside other gateways. docs/performance.md has the method. */
import { program } from "commander";
import { measureFootprint } from "./cost/footprint.ts";
import { FRONT_END_COLUMNS, measureFrontEnds } from "./cost/front-ends.ts";
import { measureLayers } from "./cost/layers.ts";
import { SET_UPS } from "./cost/set-ups.ts";
import { compareGateways } from "./cost/side-by-side.ts";
import { WORKLOADS } from "./cost/workloads.ts";
import { PEERS } from "./peers/gateways.ts";
import { startEngine } from "./support/engine.ts";
import { MACHINE, printTable } from "./support/figures.ts";
import { listOption, nodeFlagsOption, positiveNumber } from "./support/options.ts";
import { printTargets } from "./support/targets.ts";

const table = (head: string[], measure) => async (engine) =>
  printTable(head, await measure(engine));

/** Each prints its tables, and may give `targets`. */
const PARTS = {
  ...Object.fromEntries(
    Object.entries(SET_UPS).map(([name, setUp]) => [
      name,
      (_, options) => compareGateways(setUp, options),
    ]),
  ),
  footprint: table(["Callsign alone", "Measured", "Target"], measureFootprint),
};

/** These run only when they are named. */
const FURTHER_PARTS = {
  layers: table(["A short request", "CPU, ms", "Times nginx"], measureLayers),
  "front-ends": table(FRONT_END_COLUMNS, measureFrontEnds),
};

const ALL_PARTS = { ...PARTS, ...FURTHER_PARTS };
const peers = Object.keys(PEERS);

const options = program
  .name("npm run bench --")
  .addOption(listOption("--parts <names>", "the parts to run", Object.keys(ALL_PARTS)))
  .addOption(listOption("--workloads <names>", "the workloads to run", Object.keys(WORKLOADS)))
  .addOption(listOption("--peers <names>", "the peers to run", [...peers, "none"]).default(peers))
  .option("--rounds <count>", "the rounds of each workload", positiveNumber, 3)
  .option("--seconds <seconds>", "the least length of a round", positiveNumber, 1.5)
  .option("--warm-up <seconds>", "Callsign's warm-up on each workload", positiveNumber)
  .addOption(nodeFlagsOption())
  .option("--front-ends", "the same as --parts front-ends")
  .parse()
  .opts();

console.log(MACHINE);
const engine = await startEngine();
const results = [];
for (const part of options.frontEnds ? ["front-ends"] : (options.parts ?? Object.keys(PARTS))) {
  results.push((await ALL_PARTS[part](engine, options)) ?? {});
}
await engine.stop();

printTargets(results.flatMap(({ targets = [] }) => targets));
