import type { WireEvent } from "../../protocol/dialects.ts";

/**
 * Spells one stream's events as SSE frames. Most are deltas that differ from the one before only
 * in their text and their number, and to write just those takes a third of the time.
 */
export class SseFrames {
  #last: object = {};
  /** The frame of the last delta, up to its text. */
  #head = "";

  frameOf(event: WireEvent): string {
    const { delta, sequence_number } = event;
    if (typeof delta !== "string") return `${openingOf(event)}\n\n`;

    if (!agrees(event, this.#last) || !agrees(this.#last, event)) {
      const rest = openingOf({ ...event, delta: undefined, sequence_number: undefined });
      // Joined, it is one string, and not a tree that each write would have to walk again.
      this.#head = [rest.slice(0, -1), ',"delta":'].join("");
      this.#last = event;
    }
    return `${this.#head}${JSON.stringify(delta)},"sequence_number":${sequence_number}}\n\n`;
  }
}

function openingOf(
  event: Omit<WireEvent, "sequence_number"> & { sequence_number?: number },
): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}`;
}

/** Whether the event has the same values as the other, in all of the other's fields. */
function agrees(event: object, other: object): boolean {
  for (const name in other) {
    if (name === "delta" || name === "sequence_number") continue;
    if (!isSame(Reflect.get(event, name), Reflect.get(other, name))) return false;
  }
  return true;
}

/** A text's deltas each have a list of `logprobs`, which is nearly always empty. */
function isSame(one: unknown, other: unknown): boolean {
  return one === other || (isEmptyList(one) && isEmptyList(other));
}

function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}
