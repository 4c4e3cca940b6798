import { checkEvents } from "./check-stream.ts";
import { show } from "./describe.ts";
import { type Finding, toFinding } from "./finding.ts";
import { objectOf } from "./json.ts";
import type { Extent } from "./read-events.ts";
import type { SseFrame } from "./read-sse.ts";
import type { Rule } from "./rules.ts";

interface LocatedFinding extends Finding {
  line: number;
}

/** What can be known of a stream's last bytes. */
export type ReplyEnd =
  /** They are as the server sent them. */
  | "exact"
  /** An editor or a shell may have trimmed the blank line. */
  | "saved"
  /** The reader left once it had what it needed, so [DONE] may be missing. */
  | "unread"
  /** The recording stops anywhere. */
  | "cut";

interface Circumstances extends Pick<Extent, "isResumed"> {
  ending: ReplyEnd;
}

type ReportAt = (rule: Rule, position: number, message: string, line?: number) => void;

/**
 * Checks the frames of one response: their framing, and then their events. A finding about a
 * frame that holds no event has the position of the event that comes next.
 */
export function checkFrames(frames: readonly SseFrame[], { ending, isResumed }: Circumstances) {
  const isOpenEnded = ending === "cut" || ending === "unread";
  const whole = isOpenEnded ? frames.filter(({ isUnended }) => !isUnended) : frames;
  const carriers = whole.filter((frame) => frame.kind === "event");
  const events = carriers.map(({ value }) => value);
  const lastLine = frames.at(-1)?.line ?? 1;
  const findings: LocatedFinding[] = [];

  const report: ReportAt = (rule, position, message, line = carriers[position]?.line) => {
    findings.push({ ...toFinding(rule, position, message), line: line ?? lastLine });
  };

  checkFraming(whole, report);
  if (!isOpenEnded && carriers.some(({ sse }) => sse)) {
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
    } else if (frame.kind === "flaw") {
      report(frame.rule, position, frame.message, frame.line);
    } else {
      if (isPastDone) report("sse-done-last", position, `${show(frame.value)} follows [DONE]`);
      if (frame.sse) checkName(frame.sse.name, frame.value, position, report);
      position++;
    }
  }
}

function checkName(name: string | undefined, event: unknown, position: number, report: ReportAt) {
  // An event without a type is reported with the other rules about events.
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
  ending: ReplyEnd,
  report: ReportAt,
): void {
  const last = frames.at(-1);
  const unended = ending === "exact" && last?.isUnended ? last : undefined;
  const markers = frames.filter(({ kind }) => kind === "done").length;

  if (unended?.kind === "event") {
    report("sse-blank-line", eventCount - 1, `no blank line after ${show(unended.value)}`);
  } else if (markers !== 1) {
    report("sse-done-once", eventCount, `expected one [DONE], got ${markers}`);
  } else if (unended?.kind === "done") {
    report("sse-done-once", eventCount, "no blank line after [DONE]");
  }
}
