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

function beginsAnother(
  event: JsonObject,
  { id, sequenceNumber, hasEnded, isWhole, isPastDone }: ResponseProgress,
) {
  if (isWhole || isWholeReply(event)) return true;

  if (event.type === "response.created") {
    return hasEnded || (id !== undefined && id !== idIn(event));
  }
  if (event.type === "message_start") return hasEnded;
  // A Chat stream has no opening event, and with several choices it goes on after a finish reason.
  if (choicesIn(event).some(({ delta }) => objectOf(delta).role)) {
    return isPastDone || (hasEnded && id !== event.id);
  }
  // A resumed stream has no response.created, but its numbers start over.
  const startsOver = (numberOf(event.sequence_number) ?? Infinity) < (sequenceNumber ?? 0);
  return hasEnded && startsOver && !isTerminal(event.type);
}
