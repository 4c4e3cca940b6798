import type { JsonObject } from "../../base/json.ts";
import { isWholeResponse } from "../detect-format.ts";
import { isTerminal } from "../events/check-lifecycle.ts";
import type { Frame } from "../events/frames.ts";
import { numberOf, objectOf } from "../json.ts";

export function objectIn(frame: Frame): JsonObject {
  return objectOf(frame.kind === "event" ? frame.value : undefined);
}

interface ResponseProgress {
  id?: unknown;
  sequenceNumber?: number;
  hasEnded?: boolean;
  isWhole?: boolean;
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
        id: progress?.id ?? objectOf(event.response).id,
        sequenceNumber: numberOf(event.sequence_number),
        hasEnded: progress?.hasEnded || isTerminal(event.type),
        isWhole: isWholeResponse(event),
      };
    }
    current.push(frame);
  }
  return [...responses, current];
}

function beginsAnother(
  event: JsonObject,
  { id, sequenceNumber, hasEnded, isWhole }: ResponseProgress,
) {
  if (isWhole || isWholeResponse(event)) return true;

  if (event.type === "response.created") {
    return hasEnded || (id !== undefined && id !== objectOf(event.response).id);
  }
  // A resumed stream has no response.created, but its numbers start over.
  const startsOver = (numberOf(event.sequence_number) ?? Infinity) < (sequenceNumber ?? 0);
  return hasEnded && startsOver && !isTerminal(event.type);
}
