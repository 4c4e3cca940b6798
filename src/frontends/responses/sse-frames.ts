import type { WireEvent } from "../../protocol/dialects.ts";

/**
 * Serializes one stream's events as SSE frames. Most are deltas that differ from the previous one
 * only in their text and sequence number, and serializing just those takes a third of the time.
 */
export class SseFrames {
  #last: object = {};
  /** The frame of the last delta, up to its text. */
  #head = "";

  frameOf(event: WireEvent): string {
    const { delta, sequence_number } = event;
    if (typeof delta !== "string") return `${unterminatedFrameOf(event)}\n\n`;

    if (!matchesFields(event, this.#last) || !matchesFields(this.#last, event)) {
      const rest = unterminatedFrameOf({ ...event, delta: undefined, sequence_number: undefined });
      // `join` makes a flat string. Concatenation would make a rope that each write has to walk.
      this.#head = [rest.slice(0, -1), ',"delta":'].join("");
      this.#last = event;
    }
    return `${this.#head}${JSON.stringify(delta)},"sequence_number":${sequence_number}}\n\n`;
  }
}

function unterminatedFrameOf(
  event: Omit<WireEvent, "sequence_number"> & { sequence_number?: number },
): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}`;
}

/** Whether `event` matches every field of `other`, apart from the delta and the sequence number. */
function matchesFields(event: object, other: object): boolean {
  for (const name in other) {
    if (name === "delta" || name === "sequence_number") continue;
    if (!isSame(Reflect.get(event, name), Reflect.get(other, name))) return false;
  }
  return true;
}

/** Treats two empty lists as equal, since each text delta has its own, mostly empty, `logprobs`. */
function isSame(one: unknown, other: unknown): boolean {
  return one === other || (isEmptyList(one) && isEmptyList(other));
}

function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}
