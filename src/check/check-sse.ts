import { checkChunks } from "./chat/check-chunks.ts";
import { checkEvents } from "./check-stream.ts";
import { formatOfStream, type ReplyFormat } from "./detect-format.ts";
import { checkFraming, checkLastFrames } from "./events/check-framing.ts";
import { linesOf, readSse, type SseFrame, toTextSpan } from "./events/frames.ts";
import type { RecordingBounds } from "./events/read-events.ts";
import { objectOf } from "./json.ts";
import { checkMessageEvents } from "./messages/check-message-events.ts";
import { type Finding, type ReportAt, toFinding } from "./report/finding.ts";

const EVENT_CHECKS = { responses: checkEvents, messages: checkMessageEvents, chat: checkChunks };

/**
 * Checks the raw SSE body of one whole reply, exactly as a server sent it. Without a `format`, the
 * events show which API's rules apply.
 */
export function checkSse(
  text: string,
  format?: ReplyFormat,
): { events: unknown[]; findings: Finding[] } {
  return checkFrames([...readSse(linesOf(toTextSpan(text)))], { ending: "exact", format });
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
  format?: ReplyFormat;
}

/**
 * Checks the frames of one response: first their SSE framing, and then their events. A finding
 * about a frame that holds no event gets the position of the next event.
 */
export function checkFrames(frames: readonly SseFrame[], options: FrameCheckOptions) {
  const { ending, isResumed } = options;
  const isOpenEnded = ending === "cut" || ending === "unread";
  const whole = isOpenEnded ? frames.filter(({ isUnterminated }) => !isUnterminated) : frames;
  const eventFrames = whole.filter((frame) => frame.kind === "event");
  const events = eventFrames.map(({ value }) => value);
  const format = options.format ?? formatOfStream(events.map(objectOf));
  const lastLine = frames.at(-1)?.line ?? 1;
  const findings: LocatedFinding[] = [];

  const report: ReportAt = (rule, position, message, line = eventFrames[position]?.line) => {
    findings.push({ ...toFinding(rule, position, message), line: line ?? lastLine });
  };

  checkFraming(whole, format, report);
  if (!isOpenEnded && eventFrames.some(({ sse }) => sse)) {
    checkLastFrames(whole, format, ending === "exact", report);
  }
  EVENT_CHECKS[format](events, report, { isResumed, isCut: ending === "cut" });

  return { events, findings: findings.sort((first, second) => first.event - second.event) };
}
