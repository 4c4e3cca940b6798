import type { JsonObject } from "../../base/json.ts";
import { checkCompletion } from "../chat/check-chunks.ts";
import { checkResponse } from "../check-response.ts";
import { checkFrames, type StreamEnding } from "../check-sse.ts";
import { API_NAMES, formatOfStream, isWholeReply, type ReplyFormat } from "../detect-format.ts";
import type { SseFrame } from "../events/frames.ts";
import { isNonEmptyString, numberOf, objectOf } from "../json.ts";
import { checkMessage } from "../messages/check-message.ts";
import { plural } from "../report/describe.ts";
import { collectFindings } from "../report/finding.ts";
import type { CheckOutcome } from "../report/outcome.ts";
import { idIn, objectIn } from "./split-responses.ts";

const BODY_CHECKS = { responses: checkResponse, messages: checkMessage, chat: checkCompletion };

/**
 * Checks the frames of one recorded response. Frames may be missing at the start, at the end or in
 * between. Without a `known` format, the frames show which API's rules apply.
 */
export function checkRecording(
  name: string,
  frames: readonly SseFrame[],
  ending: StreamEnding,
  known?: ReplyFormat,
): CheckOutcome {
  const eventFrames = frames.filter(({ kind }) => kind === "event");
  const events = eventFrames.map(objectIn);
  const [first = {}] = events;
  if (isWholeReply(first)) return checkUnstreamed(name, first, frames, eventFrames[0]?.line);

  const format = known ?? formatOfStream(events);
  const start = numberOf(first.sequence_number) ?? 0;
  const isResumed =
    ending === "saved" && start > 0 && !events.some(({ type }) => type === "response.created");
  const { findings } = checkFrames(frames, { ending, isResumed, format });

  const resumption =
    `The stream begins at sequence_number ${start}, as a resumed one does, so what came ` +
    "before is not checked. If the request did not resume it, response.created is missing.";
  const notes = [
    isResumed ? resumption : [],
    describeGaps(events) ?? [],
    format === "responses"
      ? describeFailure(objectOf(events.at(-1)?.response))
      : describeError(events.find(({ error }) => error)),
  ].flat();
  const id = events.map(idIn).find(isNonEmptyString);

  return {
    name,
    isConclusive: true,
    detail: describeReply(id, format, plural(events.length, "event")),
    notes,
    findings,
  };
}

function checkUnstreamed(
  name: string,
  response: JsonObject,
  frames: readonly SseFrame[],
  line: number | undefined,
): CheckOutcome {
  const format = formatOfStream([response]);
  const findings = collectFindings((report) => BODY_CHECKS[format](response, report));
  const skipped = frames.find(({ kind }) => kind === "malformed");

  return {
    name,
    isConclusive: true,
    detail: describeReply(response.id, format, "not streamed"),
    notes: [
      skipped ? `Line ${skipped.line} holds no JSON, and was skipped.` : [],
      describeFailure(response),
    ].flat(),
    findings: findings.map((finding) => ({ ...finding, event: undefined, line })),
  };
}

/**
 * Returns a note for a failed response. A properly reported failure breaks no rule, but it is
 * probably what the user is looking for.
 */
function describeFailure(response: JsonObject): string[] {
  return response.status === "failed" ? describeError(response) : [];
}

function describeError(failure: JsonObject | undefined): string[] {
  if (!failure) return [];
  const { message } = objectOf(failure.error);
  return [
    `The response failed: ${isNonEmptyString(message) ? message.slice(0, 500) : "it gives no reason."}`,
  ];
}

/** Describes a reply for its row of the report. Responses, the default API, is not named. */
function describeReply(id: unknown, format: ReplyFormat, size: string): string {
  const name = isNonEmptyString(id) ? id.slice(0, 64) : [];
  return [name, format === "responses" ? [] : API_NAMES[format], size].flat().join(", ");
}

/**
 * Returns a note about missing sequence numbers. It names both possible causes, because a trimmed
 * recording and a proxy that drops events leave the same file.
 */
function describeGaps(events: readonly JsonObject[]): string | undefined {
  const numbers = events.flatMap(({ sequence_number }) => numberOf(sequence_number) ?? []);
  const sorted = [...new Set(numbers)].sort((first, second) => first - second);
  const lowest = sorted[0] ?? 0;
  const missing = (sorted.at(-1) ?? 0) - lowest + 1 - Math.max(sorted.length, events.length, 1);
  if (missing <= 0) return undefined;

  const firstGap = lowest + sorted.findIndex((number, index) => number !== lowest + index);
  return (
    `Events are missing from this recording: ${missing}, the first with sequence_number ` +
    `${firstGap}. If the recorder trimmed them, the findings from there on may be its doing, ` +
    "and only a whole recording can tell. If not, something on the way drops events."
  );
}
