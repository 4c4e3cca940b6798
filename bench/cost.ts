/** What Callsign costs beside other gateways. docs/performance.md has the method. */
import { writeFileSync } from "node:fs";
import { program } from "commander";
import { drawChart } from "./cost/chart.ts";
import { checkGateways } from "./cost/findings.ts";
import { measureFootprint } from "./cost/footprint.ts";
import { FRONT_END_COLUMNS, measureFrontEnds } from "./cost/front-ends.ts";
import { measureLayers } from "./cost/layers.ts";
import { measureManyStreams } from "./cost/many-streams.ts";
import { SET_UPS } from "./cost/set-ups.ts";
import { compareGateways } from "./cost/side-by-side.ts";
import { WORKLOADS } from "./cost/workloads.ts";
import { PEERS } from "./peers/gateways.ts";
import { listOption, nodeFlagsOption, positiveNumber } from "./support/options.ts";
import { runParts, tableOf } from "./support/parts.ts";

const PARTS = {
  ...Object.fromEntries(
    Object.entries(SET_UPS).map(([name, setUp]) => [
      name,
      (_, options) => compareGateways(setUp, options),
    ]),
  ),
  streams: measureManyStreams,
  check: checkGateways,
  footprint: tableOf(["Callsign alone", "Measured", "Target"], measureFootprint),
};

/** These run only when they are named. */
const FURTHER_PARTS = {
  layers: tableOf(["A short request", "CPU, ms", "Times nginx"], measureLayers),
  "front-ends": tableOf(FRONT_END_COLUMNS, measureFrontEnds),
};

const ALL_PARTS = { ...PARTS, ...FURTHER_PARTS };
const peers = Object.keys(PEERS);

const options = program
  .name("npm run bench --")
  .addOption(listOption("--parts <names>", "the parts to run", Object.keys(ALL_PARTS)))
  .addOption(listOption("--workloads <names>", "the workloads to run", Object.keys(WORKLOADS)))
  .addOption(listOption("--peers <names>", "the peers to run", [...peers, "none"]).default(peers))
  .option("--rounds <count>", "the rounds of each workload", positiveNumber, 3)
  .option("--seconds <seconds>", "the least length of a round", positiveNumber, 1)
  .option(
    "--warm-up <seconds>",
    "Callsign's warm-up on each workload, and its only one",
    positiveNumber,
  )
  .addOption(nodeFlagsOption())
  .option("--chart <file>", "draws the costs in this SVG file")
  .option("--save <folder>", "keeps the requests and replies of the part check")
  .option("--front-ends", "the same as --parts front-ends")
  .parse()
  .opts();

const named = options.frontEnds ? ["front-ends"] : options.parts;
const results = await runParts(ALL_PARTS, named ?? Object.keys(PARTS), options);
if (options.chart) writeFileSync(options.chart, drawChart(results.filter(({ costs }) => costs)));
