import { Command, InvalidArgumentError, Option } from "commander";
import { DATABASES } from "./databases.ts";
import { INVARIANTS } from "./ledger.ts";
import { runFaults } from "./run-faults.ts";

const atLeast = (least) => (text) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number of at least ${least}.`);
};

const { database: chosen, ...plan } = new Command("npm run faults --")
  .description("Runs the built command through kills, full disks, and bad upstreams and clients.")
  .option("--seed <n>", "decides the faults and the traffic", atLeast(0), 1)
  .option("--kills <n>", "for each database", atLeast(0), 200)
  .option("--turns <n>", "completed turns for each database, at least", atLeast(100), 100_000)
  .option("--agents <n>", "clients at once", atLeast(1), 48)
  .addOption(new Option("--database <name>", "only this one").choices(Object.keys(DATABASES)))
  .parse()
  .opts();

// A run that is stopped still removes its servers and its files.
const stopping = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => stopping.abort());

const table = {};
const ZEROS = Object.fromEntries(Object.values(INVARIANTS).map((name) => [name, 0]));

for (const database of chosen ? [chosen] : Object.keys(DATABASES)) {
  const start = performance.now();
  const seconds = () => Math.round((performance.now() - start) / 1000);

  function showProgress(phase, ledger) {
    const done = `${ledger.countOf("kills")} kills, ${ledger.countOf("turns")} turns`;
    const verdict = ledger.violations.length > 0 ? ", with violations" : "";
    console.error(`${database}, ${seconds()} s, ${phase}: ${done}${verdict}`);
  }
  const options = { showProgress, signal: stopping.signal };
  const { counts, violations, resources } = await runFaults({ ...plan, database }, options);

  const measures = Object.keys(resources.early).flatMap((name) => [
    [`${name}, early`, resources.early[name]],
    [`${name}, late`, resources.late[name]],
  ]);
  const column = { ...ZEROS, ...counts, ...Object.fromEntries(measures), seconds: seconds() };
  for (const [name, value] of Object.entries(column)) {
    table[name] = { ...table[name], [database]: value };
  }

  for (const violation of violations) console.error(`${database}: ${violation}\n`);
  if (violations.length > 0) process.exitCode = 1;
}

console.log(`Seed ${plan.seed}`);
console.table(table);
