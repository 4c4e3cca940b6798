/** How well and how fast vector stores are searched. docs/performance.md has the method. */
import { program } from "commander";
import { DATABASES } from "./search/databases.ts";
import { measureRecall } from "./search/recall.ts";
import { measureScale } from "./search/scale.ts";
import { listOption, nodeFlagsOption, positiveNumber } from "./support/options.ts";
import { runParts } from "./support/parts.ts";

const PARTS = { recall: measureRecall, scale: measureScale };

const options = program
  .name("npm run bench:search --")
  .addOption(listOption("--parts <names>", "the parts to run", Object.keys(PARTS)))
  .addOption(
    listOption("--databases <names>", "the databases", DATABASES).default(DATABASES, "both"),
  )
  .option(
    "--chunks <counts>",
    "the sizes of the store in the part scale",
    (list) => list.split(",").map(positiveNumber),
    [10_000, 100_000],
  )
  .addOption(nodeFlagsOption())
  .parse()
  .opts();

await runParts(PARTS, options.parts ?? Object.keys(PARTS), options);
