import { figure, printTable } from "./figures.ts";

export interface Target {
  name: string;
  measured: number;
  /** The target is a figure below this one, or else one of at most `atMost`. */
  below?: number;
  atMost?: number;
}

/** Prints nothing if the run has measured no target. A figure in bold misses its target. */
export function printTargets(targets: Target[]): void {
  if (targets.length === 0) return;
  const rows = targets.map(({ name, measured, below, atMost }) => {
    const isMet = below === undefined ? measured <= atMost : measured < below;
    const goal = below === undefined ? `≤ ${atMost}` : `< ${below}`;
    return [name, isMet ? figure(measured) : `**${figure(measured)}**`, goal];
  });
  printTable(["In one run", "Measured", "Target"], rows);
}
