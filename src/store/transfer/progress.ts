import type { RowCounts } from "./format.ts";

/**
 * The time between updates. A terminal's line is redrawn, while a log gets a new line each time.
 */
const INTERVAL_MS = { terminal: 200, log: 5000 };

/** Reports the progress of an export or import on standard error. */
export class TransferProgress {
  readonly #verb: string;
  readonly #isTerminal = process.stderr.isTTY;
  #shownAt = Number.NEGATIVE_INFINITY;
  #done = 0;
  total: number | undefined;

  constructor(verb: string) {
    this.#verb = verb;
  }

  add(rows: number): void {
    this.#done += rows;
    const now = performance.now();
    if (now - this.#shownAt < INTERVAL_MS[this.#isTerminal ? "terminal" : "log"]) return;
    this.#shownAt = now;

    const goal = this.total === undefined ? "" : ` of ${formatCount(this.total)}`;
    const text = `${this.#verb}: ${formatCount(this.#done)}${goal} rows`;
    process.stderr.write(this.#isTerminal ? `\r${text}` : `${text}\n`);
  }

  /** Clears the terminal's line, to make room for a summary or an error. */
  clear(): void {
    if (this.#isTerminal) process.stderr.write("\r\x1b[K");
  }
}

export function describeCounts(counts: RowCounts): string {
  const { conversations, responses, items, files, vector_stores } = counts;
  const counted = (count: number, noun: string) =>
    `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
  const owners = `${counted(conversations, "conversation")}, ${counted(responses, "response")}`;
  if (files + vector_stores === 0) return `${owners} and ${counted(items, "item")}`;
  const documents = `${counted(files, "file")} and ${counted(vector_stores, "vector store")}`;
  return `${owners}, ${counted(items, "item")}, ${documents}`;
}

function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}
