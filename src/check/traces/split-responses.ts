import type { JsonObject } from "../../base/json.ts";
import { isWholeReply } from "../detect-format.ts";
import { isTerminal } from "../events/check-lifecycle.ts";
import type { Frame } from "../events/frames.ts";
import { listOf, numberOf, objectOf } from "../json.ts";

export function objectIn(frame: Frame): JsonObject {
  return objectOf(frame.kind === "event" ? frame.value : undefined);
}

interface ResponseProgress {
  id?: unknown;
  sequenceNumber?: number;
  hasEnded?: boolean;
  isWhole?: boolean;
  isPastDone?: boolean;
  /** Whether the latest Chat chunk repeated the id. It is unset before the second chunk. */
  repeatsId?: boolean;
}

/**
 * Splits frames into responses. An event that is merely out of order stays in its stream, so that
 * the checker reports it.
 */
export function splitResponses<Each extends Frame>(frames: readonly Each[]): Each[][] {
  const responses: Each[][] = [];
  let current: Each[] = [];
  let progress: ResponseProgress | undefined;

  for (const frame of frames) {
    if (frame.kind === "event") {
      const event = objectIn(frame);

      if (progress && beginsAnother(event, progress)) {
        responses.push(current);
        current = [];
        progress = undefined;
      }
      progress = {
        id: progress?.id || idIn(event),
        sequenceNumber: numberOf(event.sequence_number),
        hasEnded: progress?.hasEnded || isEnding(event),
        isWhole: isWholeReply(event),
        repeatsId: progress?.id && event.choices ? progress.id === event.id : undefined,
      };
    } else if (frame.kind === "done" && progress) {
      progress.isPastDone = true;
    }
    current.push(frame);
  }
  return [...responses, current];
}

const choicesIn = ({ choices }: JsonObject) => listOf(choices).map(objectOf);

/** Returns the id of the response, message or completion, if this event gives it. */
export function idIn(event: JsonObject): unknown {
  return objectOf(event.response ?? event.message).id ?? (event.choices ? event.id : undefined);
}

/** Whether an event ends the output of its stream, in any of the APIs. */
export function isEnding(event: JsonObject): boolean {
  const { type, error, sequence_number } = event;
  // In a Responses stream, whose events are numbered, `response.failed` follows the error.
  const isLastError = Boolean(error) && sequence_number === undefined;

  return (
    isTerminal(type) ||
    type === "message_stop" ||
    isLastError ||
    choicesIn(event).some(({ finish_reason }) => finish_reason)
  );
}

function beginsAnother(event: JsonObject, progress: ResponseProgress) {
  const { id, sequenceNumber, hasEnded, isWhole } = progress;
  if (isWhole || isWholeReply(event)) return true;

  if (event.type === "response.created" || event.type === "message_start") {
    return hasEnded || (id !== undefined && id !== idIn(event));
  }
  if (Array.isArray(event.choices)) return beginsAnotherCompletion(event, progress);

  // A resumed stream has no response.created, but its numbers start over.
  const startsOver = (numberOf(event.sequence_number) ?? Infinity) < (sequenceNumber ?? 0);
  return hasEnded && startsOver && !isTerminal(event.type);
}

/**
 * A Chat stream has no opening event, and some servers give every chunk a role or a new id. So it
 * takes two of these signs: a [DONE] before the chunk, a role, and a change of an id that was stable.
 */
function beginsAnotherCompletion(
  chunk: JsonObject,
  { id, hasEnded, isPastDone, repeatsId = hasEnded }: ResponseProgress,
) {
  const hasRole = choicesIn(chunk).some(({ delta }) => objectOf(delta).role);
  const hasNewId = repeatsId && chunk.id !== id;

  return isPastDone ? hasRole || hasNewId : hasRole && hasNewId;
}
