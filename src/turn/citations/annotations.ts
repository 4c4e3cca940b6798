import type { JsonObject } from "../../base/json.ts";

/** One part of a message gets no more citations than this. */
export const MAX_CITATIONS = 1000;

/** These count code points, as OpenAI's do, and so are no indices of a JavaScript string. */
const OFFSET_FIELDS = ["index", "start_index", "end_index"];

/** Returns the annotation for a text that has changed, given where each offset has moved to. */
export function moveAnnotation(
  annotation: JsonObject,
  move: (offset: number) => number,
): JsonObject {
  const moved = { ...annotation };
  for (const field of OFFSET_FIELDS) {
    const offset = annotation[field];
    if (typeof offset === "number") moved[field] = move(offset);
  }
  return moved;
}
