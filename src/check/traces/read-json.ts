import { JsonNesting, parseJson } from "../../base/json.ts";
import { show } from "../describe.ts";
import type { Frame, Passage } from "../frame.ts";

/**
 * Reads the objects of JSON Lines, of an array, or of jq's output. Whatever lies between objects
 * is skipped: commas and brackets, and a log's prefixes too.
 */
export function* readJson({ text, firstLine }: Passage): Generator<Frame> {
  const landmarks = /\n|\{(?=\s*["}]|\s*$)|\[DONE\]/g;
  const opensBlock = /\{[ \t]*\n/y;
  let line = firstLine;
  let nextRecord = 0;

  for (let found = landmarks.exec(text); found; found = landmarks.exec(text)) {
    if (found[0] === "\n") {
      line++;
    } else if (found[0] === "[DONE]") {
      yield { kind: "done", line };
    } else {
      const start = found.index;
      // A record that was cut short must not swallow those on the lines after it.
      if (nextRecord <= start) nextRecord = text.indexOf("\n{", start) + 1 || text.length;
      opensBlock.lastIndex = start;

      const rest = text.slice(start, opensBlock.test(text) ? text.length : nextRecord);
      const source = rest.slice(0, new JsonNesting().take(rest));

      yield toFrame(source, line);
      line += countLineEnds(source);
      landmarks.lastIndex = start + source.length;
    }
  }
}

function toFrame(source: string, line: number): Frame {
  const value = parseJson(source);
  if (value !== undefined) return { kind: "event", line, value };

  const message = `expected JSON, got ${show(source.trimEnd())}`;
  return { kind: "flaw", line, rule: "event-readable", message };
}

function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
