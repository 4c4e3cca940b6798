import { Command, InvalidArgumentError, Option } from "commander";
import { DATABASES } from "./databases.ts";
import { INVARIANTS } from "./ledger.ts";
import { LOADS } from "./overload/loads/all.ts";
import { runFaults } from "./run-faults.ts";

const MIXES = 8;

const atLeast = (least) => (text) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Expected a whole number of at least ${least}.`);
};

function addTrial(text, trials = []) {
  const names = text === "all" ? Object.keys(LOADS) : text.split("+");
  if (!names.every((name) => Object.hasOwn(LOADS, name)))
    throw new InvalidArgumentError(`Expected all, or some of ${Object.keys(LOADS).join(", ")}.`);
  return [...trials, ...(text === "all" ? names.map((name) => [name]) : [names])];
}

const given = new Command("npm run faults --")
  .description("Runs the built command through kills, full disks, bad peers and overload.")
  .option("--seed <n>", "decides the faults and the traffic", atLeast(0), 1)
  .option("--kills <n>", "for each database", atLeast(0), 200)
  .option("--turns <n>", "completed turns for each database, at least", atLeast(100), 100_000)
  .option("--agents <n>", "clients at once", atLeast(1), 48)
  .addOption(new Option("--database <name>", "only this one").choices(Object.keys(DATABASES)))
  .option("--load <name>", "only this load, a mix such as a+b, or all; may be repeated", addTrial)
  .option("--mixes <n>", `random mixes of loads (default: ${MIXES}, or 0 with --load)`, atLeast(0))
  .option("--no-overload", "only the ordinary sessions")
  .option("--untimed", "reports the waits under overload, and does not judge them")
  .parse()
  .opts();

const { database: chosen, load, mixes = load ? 0 : MIXES, untimed, ...plan } = given;
if (load) plan.turns = 0;
plan.overload &&= { size: "full", trials: load ?? addTrial("all"), mixes, isTimed: !untimed };

// A run that is stopped still removes its servers and its files.
const stopping = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => stopping.abort());

const table = {};
const loadTables = {};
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
  const { counts, violations, resources, loads } = await runFaults({ ...plan, database }, options);
  if (loads) loadTables[database] = loads;

  const measures = Object.keys(resources.early ?? {}).flatMap((name) => [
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
for (const [database, loads] of Object.entries(loadTables)) {
  console.log(`Overload on ${database}, with the longest waits and the peaks`);
  console.table(loads);
}
