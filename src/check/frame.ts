import type { Rule } from "./rules.ts";

/** One unit of a trace, with the line on which its data begins. */
export type Frame =
  | { kind: "event"; line: number; value: unknown; sse?: { name: string | undefined } }
  | { kind: "done"; line: number }
  /** Text that holds no event, and the rule that it breaks. */
  | { kind: "flaw"; line: number; rule: Rule; message: string };

export interface Line {
  number: number;
  text: string;
}

/** A stretch of a trace, whose lines all end in a line feed alone. */
export interface Passage {
  text: string;
  firstLine: number;
}

/** Text that Windows has converted twice has two carriage returns before each line feed. */
export function toPassage(text: string, firstLine = 1): Passage {
  return { text: text.replace(/\r\r?\n|\r/g, "\n"), firstLine };
}

/** One at a time, because a list of a large file's lines would be many times its size. */
export function* linesOf({ text, firstLine }: Passage): Generator<Line> {
  for (let start = 0, number = firstLine; start < text.length; number++) {
    const found = text.indexOf("\n", start);
    const end = found === -1 ? text.length : found;

    yield { number, text: text.slice(start, end) };
    start = end + 1;
  }
}
