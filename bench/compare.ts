/**
 * Compares the CPU time of this checkout with that of other built checkouts. They all run at once,
 * so that whatever else the machine does slows each alike.
 *
 *     npm run bench:compare -- ../before --workloads short,burst
 */
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { PROJECT } from "../test/support/project.ts";
import { cpuPerRequest } from "./cost/load.ts";
import { WORKLOADS } from "./cost/workloads.ts";
import { startEngine } from "./support/engine.ts";
import { MACHINE, median, printTable, progress } from "./support/figures.ts";
import { startRouter } from "./support/router.ts";

const ROUNDS = 5;
const ROUND_SECONDS = 3;
/** V8 goes on compiling for about 20,000 short requests, and that would count as their cost. */
const WARM_UP_SECONDS = 40;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { workloads: { type: "string" } },
});
const workloads = values.workloads?.split(",") ?? Object.keys(WORKLOADS);
const checkouts = [PROJECT, ...positionals].map((folder) => resolve(folder));

const engine = await startEngine();
const routers = [];
for (const checkout of checkouts) {
  const command = join(checkout, "dist/cli/main.js");
  const router = await startRouter(["--upstream", engine.origin], [], command);
  routers.push({ name: "Callsign", ...router });
}

const runAll = (workload: string, seconds: number) =>
  Promise.all(routers.map((router) => cpuPerRequest(router, workload, seconds)));

const rows = [];
for (const workload of workloads) {
  progress(workload);
  await runAll(workload, WARM_UP_SECONDS);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push(await runAll(workload, ROUND_SECONDS));

  const ratios = positionals.map((_, at) => median(rounds.map((ms) => ms[at + 1] / ms[0])));
  rows.push([workload, median(rounds.map(([own]) => own)), ...ratios]);
}
for (const router of routers) await router.stop();
await engine.stop();

console.log(`\n${MACHINE}`);
const others = checkouts.slice(1).map((checkout) => `${basename(checkout)}, times that`);
printTable(["CPU per request", "This checkout, ms", ...others], rows);
