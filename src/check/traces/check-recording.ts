import { checkFrames, type ReplyEnd } from "../check-frames.ts";
import { checkResponse } from "../check-response.ts";
import { plural } from "../describe.ts";
import { collectFindings } from "../finding.ts";
import { isName, type JsonObject, numberOf, objectOf } from "../json.ts";
import type { Outcome } from "../outcome.ts";
import type { SseFrame } from "../read-sse.ts";
import { isWholeResponse, objectIn } from "./split-responses.ts";

/** Checks the frames of one response, which may lack their start, their end or some between. */
export function checkRecording(
  name: string,
  frames: readonly SseFrame[],
  ending: ReplyEnd,
): Outcome {
  const carriers = frames.filter(({ kind }) => kind === "event");
  const events = carriers.map(objectIn);
  const [first = {}] = events;
  if (isWholeResponse(first)) return checkUnstreamed(name, first, frames, carriers[0]?.line);

  const start = numberOf(first.sequence_number) ?? 0;
  const isResumed =
    ending === "saved" && start > 0 && !events.some(({ type }) => type === "response.created");
  const { findings } = checkFrames(frames, { ending, isResumed });

  const resumption =
    `The stream begins at sequence_number ${start}, as a resumed one does, so what came ` +
    "before is not checked. If the request did not resume it, response.created is missing.";
  const notes = [
    isResumed ? resumption : [],
    describeGaps(events) ?? [],
    describeFailure(objectOf(events.at(-1)?.response)),
  ].flat();
  const { id } = objectOf(events.find(({ response }) => response)?.response);

  return {
    name,
    wasShown: true,
    detail: named(id, plural(events.length, "event")),
    notes,
    findings,
  };
}

function checkUnstreamed(
  name: string,
  response: JsonObject,
  frames: readonly SseFrame[],
  line: number | undefined,
): Outcome {
  const findings = collectFindings((report) => checkResponse(response, report));
  const skipped = frames.find(({ kind }) => kind === "flaw");

  return {
    name,
    wasShown: true,
    detail: named(response.id, "not streamed"),
    notes: [
      skipped ? `Line ${skipped.line} holds no JSON, and was skipped.` : [],
      describeFailure(response),
    ].flat(),
    findings: findings.map((finding) => ({ ...finding, event: undefined, line })),
  };
}

/** A failure that is properly reported breaks no rule, but it is what the reader came for. */
function describeFailure({ status, error }: JsonObject): string[] {
  if (status !== "failed") return [];
  const { message } = objectOf(error);
  return [
    `The response failed: ${isName(message) ? message.slice(0, 500) : "it gives no reason."}`,
  ];
}

function named(id: unknown, detail: string): string {
  return isName(id) ? `${id.slice(0, 64)}, ${detail}` : detail;
}

/** A trimmed recording and a proxy that loses events leave the same file, so both are named. */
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
