/** How time, memory and disk grow with the job. docs/performance.md has the method. */
import { program } from "commander";
import { measureAppends } from "./growth/appends.ts";
import { measureBackground } from "./growth/background.ts";
import { measureHistory, measureJobs } from "./growth/jobs.ts";
import { measureRefusals } from "./growth/refusals.ts";
import { measureRoundTrips } from "./growth/round-trips.ts";
import { measureStored } from "./growth/stored.ts";
import { listOption, nodeFlagsOption } from "./support/options.ts";
import { runParts, tableOf } from "./support/parts.ts";

const PARTS = {
  jobs: tableOf(["Job", "CPU, ms", "Added peak memory, MB", "Disk, MB"], measureJobs),
  history: measureHistory,
  appends: measureAppends,
  "round-trips": measureRoundTrips,
  background: measureBackground,
  stored: tableOf(["Median time, ms", "100,000 stored", "1,000,000 stored"], measureStored),
  refusals: tableOf(["Past the limit", "Status", "Refused in, ms"], measureRefusals),
};

const options = program
  .name("npm run bench:growth --")
  .addOption(listOption("--parts <names>", "the parts to run", Object.keys(PARTS)))
  .addOption(nodeFlagsOption())
  .parse()
  .opts();

await runParts(PARTS, options.parts ?? Object.keys(PARTS), options);
