import { cpus } from "node:os";

export function median(values: number[]): number {
  return values.toSorted((one, other) => one - other)[Math.floor(values.length / 2)];
}

/** To three digits, which is more than these measurements can bear. */
export const figure = (value: number) => Number(value.toPrecision(3)).toLocaleString("en-US");

/** Prints a table as Markdown, ready for the manual. */
export function printTable(head: string[], rows: (string | number)[][]): void {
  const cell = (value) => (typeof value === "number" ? figure(value) : value);
  const line = (cells) => `| ${cells.map(cell).join(" | ")} |`;
  console.log(["", line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n"));
}

export const MACHINE = `${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}`;

export function progress(text: string): void {
  process.stderr.write(`${text}\n`);
}
