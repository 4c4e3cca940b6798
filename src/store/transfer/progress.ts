import type { Counts } from "./format.ts";

/** A terminal has its line redrawn. A log gets a new one, less often. */
const INTERVAL_MS = { terminal: 200, log: 5000 };

/** Shows on standard error how far a transfer has come. */
export class Progress {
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

    const goal = this.total === undefined ? "" : ` of ${grouped(this.total)}`;
    const text = `${this.#verb}: ${grouped(this.#done)}${goal} rows`;
    process.stderr.write(this.#isTerminal ? `\r${text}` : `${text}\n`);
  }

  /** Leaves the line free for a summary or an error. */
  clear(): void {
    if (this.#isTerminal) process.stderr.write("\r\x1b[K");
  }
}

export function describeCounts({ conversations, responses, items }: Counts): string {
  const counted = (count: number, noun: string) =>
    `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
  const owners = `${counted(conversations, "conversation")}, ${counted(responses, "response")}`;
  return `${owners} and ${counted(items, "item")}`;
}

function grouped(count: number): string {
  return count.toLocaleString("en-US");
}
