import { checkEvents } from "./check-stream.ts";
import { linesOf, readSse, type SseFrame, toTextSpan } from "./events/frames.ts";
import type { RecordingBounds } from "./events/read-events.ts";
import { objectOf } from "./json.ts";
import { show } from "./report/describe.ts";
import { type Finding, toFinding } from "./report/finding.ts";
import type { Rule } from "./rules/catalogue.ts";

/** Checks the raw SSE body of one whole response, exactly as a server sent it. */
export function checkSse(text: string): { events: unknown[]; findings: Finding[] } {
  return checkFrames([...readSse(linesOf(toTextSpan(text)))], { ending: "exact" });
}

interface LocatedFinding extends Finding {
  line: number;
}

/** How far the last bytes of a recorded stream can be trusted. */
export type StreamEnding =
  /** The last bytes are exactly as the server sent them. */
  | "exact"
  /** The stream was saved to a file, so an editor or a shell may have trimmed its blank line. */
  | "saved"
  /** The reader disconnected after the terminal event, so [DONE] may be missing. */
  | "unread"
  /** The recording may stop at any byte. */
  | "cut";

interface FrameCheckOptions extends Pick<RecordingBounds, "isResumed"> {
  ending: StreamEnding;
}

type ReportAt = (rule: Rule, position: number, message: string, line?: number) => void;

/**
 * Checks the frames of one response: first their SSE framing, and then their events. A finding
 * about a frame that holds no event gets the position of the next event.
 */
export function checkFrames(frames: readonly SseFrame[], { ending, isResumed }: FrameCheckOptions) {
  const isOpenEnded = ending === "cut" || ending === "unread";
  const whole = isOpenEnded ? frames.filter(({ isUnterminated }) => !isUnterminated) : frames;
  const eventFrames = whole.filter((frame) => frame.kind === "event");
  const events = eventFrames.map(({ value }) => value);
  const lastLine = frames.at(-1)?.line ?? 1;
  const findings: LocatedFinding[] = [];

  const report: ReportAt = (rule, position, message, line = eventFrames[position]?.line) => {
    findings.push({ ...toFinding(rule, position, message), line: line ?? lastLine });
  };

  checkFraming(whole, report);
  if (!isOpenEnded && eventFrames.some(({ sse }) => sse)) {
    checkLastFrames(whole, events.length, ending, report);
  }
  checkEvents(events, report, { isResumed, isCut: ending === "cut" });

  return { events, findings: findings.sort((first, second) => first.event - second.event) };
}

function checkFraming(frames: readonly SseFrame[], report: ReportAt): void {
  let position = 0;
  let isPastDone = false;

  for (const frame of frames) {
    if (frame.kind === "done") {
      isPastDone = true;
    } else if (frame.kind === "malformed") {
      report(frame.rule, position, frame.message, frame.line);
    } else {
      if (isPastDone) report("sse-done-last", position, `${show(frame.value)} follows [DONE]`);
      if (frame.sse) checkName(frame.sse.name, frame.value, position, report);
      position++;
    }
  }
}

function checkName(name: string | undefined, event: unknown, position: number, report: ReportAt) {
  // An event without a type is reported later, by `readEvents`.
  const { type } = objectOf(event);
  if (typeof type !== "string" || name === type) return;

  if (name === undefined) {
    report("sse-event-line", position, `expected the line "event: ${type}", got none`);
  } else {
    const message = `the event: line says ${show(name)}, but the type is ${show(type)}`;
    report("sse-event-name", position, message);
  }
}

function checkLastFrames(
  frames: readonly SseFrame[],
  eventCount: number,
  ending: StreamEnding,
  report: ReportAt,
): void {
  const last = frames.at(-1);
  const unterminated = ending === "exact" && last?.isUnterminated ? last : undefined;
  const markers = frames.filter(({ kind }) => kind === "done").length;

  if (unterminated?.kind === "event") {
    report("sse-blank-line", eventCount - 1, `no blank line after ${show(unterminated.value)}`);
  } else if (markers !== 1) {
    report("sse-done-once", eventCount, `expected one [DONE], got ${markers}`);
  } else if (unterminated?.kind === "done") {
    report("sse-done-once", eventCount, "no blank line after [DONE]");
  }
}
