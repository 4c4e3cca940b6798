/** How time, memory and disk grow with the job. docs/performance.md has the method. */
import { measureHistory, measureJobs } from "./growth/jobs.ts";
import { measureRefusals } from "./growth/refusals.ts";
import { measureStored } from "./growth/stored.ts";
import { startEngine } from "./support/engine.ts";
import { MACHINE, printTable } from "./support/figures.ts";

const engine = await startEngine();
console.log(MACHINE);

printTable(["Job", "CPU, ms", "Added memory, MB", "Disk, MB"], await measureJobs(engine));
printTable(
  ["CPU of a further turn, ms", "From storage", "Sent whole", "Sent whole, not stored"],
  await measureHistory(engine),
);
printTable(["Median time, ms", "100,000 stored", "1,000,000 stored"], await measureStored(engine));
printTable(
  ["Past the limit, under a 512 MB heap", "Status", "Refused in, ms"],
  await measureRefusals(engine),
);
await engine.stop();
