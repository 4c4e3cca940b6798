import { JsonNesting, parseJson, parseJsonObject } from "../../base/json.ts";
import {
  type Frame,
  linesOf,
  type RecordingLine,
  readSse,
  type SseFrame,
  type TextSpan,
} from "../events/frames.ts";
import { show } from "../report/describe.ts";
import type { FrameBudget } from "./limits.ts";

interface SavedBody {
  frames: SseFrame[];
  notes: string[];
  /** Whether only the `data:` lines of an SSE body were kept, as by grep. */
  hasOnlyData?: boolean;
}

/** Whether the text has a `data:` line. JSON never has one, because its keys are quoted. */
export function isSse({ text }: TextSpan): boolean {
  return /(^|\n)[^\S\n]*data:/.test(text);
}

/** Reads a saved body as SSE or JSON. Whoever saved it may have indented, padded or filtered it. */
export function readSavedBody(span: TextSpan, budget: FrameBudget): SavedBody {
  if (!isSse(span)) return { frames: budget.take(readJson(span)), notes: [] };

  const isPacked = lacksBlankLines(span);
  const frames = budget.take(readSse(trimLines(linesOf(span), isPacked)));
  const last = frames.at(-1);
  const notes: string[] = [];

  if (isPacked) {
    notes.push(
      "No blank lines part the frames, as after grep, so each data: line was read as one. " +
        "If the server sent them so, no client can read them.",
    );
  } else if (last?.isUnterminated && last.kind === "event") {
    notes.push(
      "No blank line follows the last event. Editors and shells trim it, so this is not " +
        "counted. 'callsign check URL' tells whether the server sends it.",
    );
  }
  return { frames, notes, hasOnlyData: isPacked && !/^[^\S\n]*event:/m.test(span.text) };
}

/** Whether the first two data lines each hold an object, with no blank line between them. */
function lacksBlankLines(span: TextSpan): boolean {
  let hasSeenOne = false;

  for (const line of linesOf(span)) {
    const text = line.text.trim();
    if (hasSeenOne && text === "") return false;
    if (!text.startsWith("data:")) continue;
    if (!parseJsonObject(text.slice("data:".length))) return false;
    if (hasSeenOne) return true;
    hasSeenOne = true;
  }
  return false;
}

function* trimLines(lines: Iterable<RecordingLine>, isPacked: boolean): Generator<RecordingLine> {
  for (const line of lines) {
    const text = line.text.trim();

    yield { ...line, text };
    if (isPacked && text.startsWith("data:")) yield { ...line, text: "" };
  }
}

/**
 * Reads the objects in JSON Lines, in an array, or in jq's output. Whatever lies between objects is
 * skipped, such as commas, brackets and the prefixes of log lines.
 */
function* readJson({ text, firstLine }: TextSpan): Generator<Frame> {
  const delimiters = /\n|\{(?=\s*["}]|\s*$)|\[DONE\]/g;
  const opensBlock = /\{[ \t]*\n/y;
  let line = firstLine;
  let nextRecord = 0;

  for (let found = delimiters.exec(text); found; found = delimiters.exec(text)) {
    if (found[0] === "\n") {
      line++;
    } else if (found[0] === "[DONE]") {
      yield { kind: "done", line };
    } else {
      const start = found.index;
      // Stop at the next line that opens an object, so that a truncated record cannot swallow it.
      if (nextRecord <= start) nextRecord = text.indexOf("\n{", start) + 1 || text.length;
      opensBlock.lastIndex = start;

      const rest = text.slice(start, opensBlock.test(text) ? text.length : nextRecord);
      const source = rest.slice(0, new JsonNesting().take(rest));

      yield toFrame(source, line);
      line += countLineEnds(source);
      delimiters.lastIndex = start + source.length;
    }
  }
}

function toFrame(source: string, line: number): Frame {
  const value = parseJson(source);
  if (value !== undefined) return { kind: "event", line, value };

  const message = `expected JSON, got ${show(source.trimEnd())}`;
  return { kind: "malformed", line, rule: "event-readable", message };
}

function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
