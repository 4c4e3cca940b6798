import { isTerminal } from "../check-lifecycle.ts";
import type { Frame } from "../frame.ts";
import { type JsonObject, numberOf, objectOf } from "../json.ts";

export function objectIn(frame: Frame): JsonObject {
  return objectOf(frame.kind === "event" ? frame.value : undefined);
}

/** A reply that was not streamed. Some servers leave out its `object`. */
export function isWholeResponse({ type, object, output, id }: JsonObject): boolean {
  return type === undefined && (object === "response" || (Array.isArray(output) && Boolean(id)));
}

interface Progress {
  id?: unknown;
  sequenceNumber?: number;
  hasEnded?: boolean;
  isWhole?: boolean;
}

/** Cuts frames into responses. What merely breaks a stream's order stays in that stream. */
export function splitResponses<Each extends Frame>(frames: readonly Each[]): Each[][] {
  const responses: Each[][] = [];
  let current: Each[] = [];
  let progress: Progress | undefined;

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

function beginsAnother(event: JsonObject, { id, sequenceNumber, hasEnded, isWhole }: Progress) {
  if (isWhole || isWholeResponse(event)) return true;

  if (event.type === "response.created") {
    return hasEnded || (id !== undefined && id !== objectOf(event.response).id);
  }
  // A resumed stream has no response.created, but its numbers start over.
  const startsOver = (numberOf(event.sequence_number) ?? Infinity) < (sequenceNumber ?? 0);
  return hasEnded && startsOver && !isTerminal(event.type);
}
