import { createParser, type EventSourceMessage } from "eventsource-parser";
import { parseJson } from "../../base/json.ts";
import { show } from "../report/describe.ts";
import type { Rule } from "../rules/catalogue.ts";

/** One SSE frame or JSON record of a recording, with the line on which its data begins. */
export type Frame =
  | { kind: "event"; line: number; value: unknown; sse?: { name: string | undefined } }
  | { kind: "done"; line: number }
  /** Text that holds no event, with the rule that it breaks. */
  | { kind: "malformed"; line: number; rule: Rule; message: string };

export interface RecordingLine {
  number: number;
  text: string;
}

/** A part of a recording, with its line endings normalised to line feeds. */
export interface TextSpan {
  text: string;
  firstLine: number;
}

/**
 * Normalises line endings. Text that Windows has converted twice has two carriage returns before
 * each line feed.
 */
export function toTextSpan(text: string, firstLine = 1): TextSpan {
  return { text: text.replace(/\r\r?\n|\r/g, "\n"), firstLine };
}

/**
 * Yields lines lazily, because an array of a large file's lines takes many times the file's size.
 */
export function* linesOf({ text, firstLine }: TextSpan): Generator<RecordingLine> {
  for (let start = 0, number = firstLine; start < text.length; number++) {
    const found = text.indexOf("\n", start);
    const end = found === -1 ? text.length : found;

    yield { number, text: text.slice(start, end) };
    start = end + 1;
  }
}

/**
 * `isUnterminated` marks a last frame that no blank line follows. Most clients drop such a frame.
 */
export type SseFrame = Frame & { isUnterminated?: true };

export function* readSse(lines: Iterable<RecordingLine>): Generator<SseFrame> {
  const frames: Frame[] = [];
  let current = 0;
  let dataLine: number | undefined;

  const parser = createParser({
    onEvent: (message) => frames.push(toFrame(message, dataLine ?? current)),
    onError: ({ line }) => {
      const message = `expected an SSE field, got ${show(line)}`;
      frames.push({ kind: "malformed", line: current, rule: "sse-known-lines", message });
    },
  });

  for (const { number, text } of lines) {
    current = number;
    if (text.startsWith("data")) dataLine ??= number;
    parser.feed(`${text}\n`);
    if (text === "") dataLine = undefined;
    if (frames.length > 0) yield* frames.splice(0);
  }

  parser.feed("\n");
  for (const frame of frames) yield { ...frame, isUnterminated: true };
}

function toFrame({ event: name, data }: EventSourceMessage, line: number): Frame {
  if (data === "[DONE]") return { kind: "done", line };

  if (data.trim() === "") {
    const message = `expected an event, got the data ${show(data)}`;
    return { kind: "malformed", line, rule: "sse-data-present", message };
  }

  const value = parseJson(data);
  return value === undefined
    ? {
        kind: "malformed",
        line,
        rule: "sse-data-json",
        message: `expected JSON, got ${show(data)}`,
      }
    : { kind: "event", line, value, sse: { name } };
}
