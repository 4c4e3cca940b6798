import { isErrorChunk } from "../chat/check-chunks.ts";
import type { ReplyFormat } from "../detect-format.ts";
import { objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportAt } from "../report/finding.ts";
import type { Rule } from "../rules/catalogue.ts";
import type { SseFrame } from "./frames.ts";

/** The rules that a frame breaks by lacking its `event:` line, or by having a wrong one. */
const NAME_RULES: Record<ReplyFormat, { missing: Rule; wrong: Rule } | undefined> = {
  responses: { missing: "sse-event-line", wrong: "sse-event-name" },
  messages: { missing: "messages-event-line", wrong: "messages-event-line" },
  chat: undefined,
};

export function checkFraming(
  frames: readonly SseFrame[],
  format: ReplyFormat,
  report: ReportAt,
): void {
  let position = 0;
  let isPastDone = false;

  for (const frame of frames) {
    if (frame.kind === "done") {
      isPastDone = true;
      if (format === "messages") report("messages-no-done", position, "got [DONE]", frame.line);
    } else if (frame.kind === "malformed") {
      report(frame.rule, position, frame.message, frame.line);
    } else {
      if (isPastDone) report("sse-done-last", position, `${show(frame.value)} follows [DONE]`);
      if (frame.sse) checkName(frame.sse.name, frame.value, format, position, report);
      position++;
    }
  }
}

function checkName(
  name: string | undefined,
  event: unknown,
  format: ReplyFormat,
  position: number,
  report: ReportAt,
): void {
  const rules = NAME_RULES[format];
  // An event without a type is reported later, by `readEvents`.
  const { type } = objectOf(event);
  if (!rules || typeof type !== "string" || name === type) return;

  if (name === undefined) {
    report(rules.missing, position, `expected the line "event: ${type}", got none`);
  } else {
    const message = `the event: line says ${show(name)}, but the type is ${show(type)}`;
    report(rules.wrong, position, message);
  }
}

/** Checks how a stream ends. `isExact` tells that its last blank line cannot have been trimmed. */
export function checkLastFrames(
  frames: readonly SseFrame[],
  format: ReplyFormat,
  isExact: boolean,
  report: ReportAt,
): void {
  const events = frames.filter((frame) => frame.kind === "event");
  const last = frames.at(-1);
  const unterminated = isExact && last?.isUnterminated ? last : undefined;

  if (unterminated?.kind === "event") {
    report("sse-blank-line", events.length - 1, `no blank line after ${show(unterminated.value)}`);
    return;
  }
  if (format === "messages") return;
  if (format === "chat" && events.some(({ value }) => isErrorChunk(value))) return;

  const rule = format === "chat" ? "chat-done" : "sse-done-once";
  const markers = frames.filter(({ kind }) => kind === "done").length;

  if (markers !== 1) {
    report(rule, events.length, `expected one [DONE], got ${markers}`);
  } else if (unterminated?.kind === "done") {
    report(rule, events.length, "no blank line after [DONE]");
  }
}
