import { createParser, type EventSourceMessage } from "eventsource-parser";
import { parseJson } from "../base/json.ts";
import { show } from "./describe.ts";
import type { Frame, Line } from "./frame.ts";

/** The last frame is marked when no blank line ends it, as most clients would then drop it. */
export type SseFrame = Frame & { isUnended?: true };

export function* readSse(lines: Iterable<Line>): Generator<SseFrame> {
  const frames: Frame[] = [];
  let current = 0;
  let dataLine: number | undefined;

  const parser = createParser({
    onEvent: (message) => frames.push(toFrame(message, dataLine ?? current)),
    onError: ({ line }) => {
      const message = `expected an SSE field, got ${show(line)}`;
      frames.push({ kind: "flaw", line: current, rule: "sse-known-lines", message });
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
  for (const frame of frames) yield { ...frame, isUnended: true };
}

function toFrame({ event: name, data }: EventSourceMessage, line: number): Frame {
  if (data === "[DONE]") return { kind: "done", line };

  if (data.trim() === "") {
    const message = `expected an event, got the data ${show(data)}`;
    return { kind: "flaw", line, rule: "sse-data-present", message };
  }

  const value = parseJson(data);
  return value === undefined
    ? { kind: "flaw", line, rule: "sse-data-json", message: `expected JSON, got ${show(data)}` }
    : { kind: "event", line, value, sse: { name } };
}
