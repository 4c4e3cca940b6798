import { startEngine } from "./engine.ts";
import { MACHINE, printTable, progress } from "./figures.ts";
import { printTargets } from "./targets.ts";

/** A part of a benchmark. It prints its tables, and may give the `targets` that it has measured. */
export type Part = (engine, options) => Promise<object | undefined>;

/** A part that only gives the rows of one table. */
export const tableOf =
  (head: string[], measure): Part =>
  async (engine, options) =>
    printTable(head, await measure(engine, options));

/** Runs these parts with one mock engine, prints the table of their targets, and gives their results. */
export async function runParts(parts: Record<string, Part>, names: string[], options) {
  console.log(MACHINE);
  const engine = await startEngine();
  const results = [];
  for (const name of names) {
    const startedAt = performance.now();
    results.push((await parts[name](engine, options)) ?? {});
    progress(`The part ${name} took ${Math.round((performance.now() - startedAt) / 1000)} s`);
  }
  await engine.stop();

  printTargets(results.flatMap(({ targets = [] }) => targets));
  return results;
}
