import { estimateLength } from "../base/long-json.ts";
import { isLifecycleEvent, type StreamEvent } from "../protocol/events.ts";
import type { ResponseObject } from "../protocol/response.ts";

// A journal holds its events in this compact form, in memory and in the database. So the form is
// part of the storage format.

export interface PackedEvent {
  /** A snapshot of the response lacks what only echoes the request, which is stored once. */
  event: StreamEvent;
  /** The texts of the deltas that follow `event`, and differ from it only in text and number. */
  more?: string[];
}

/** These bound what one packed event unpacks to. */
const MAX_MORE_DELTAS = 255;
const MAX_MORE_LENGTH = 1024;

/** What a delta adds to a packed event besides its text. */
const DELTA_OVERHEAD = 16;

const DELTAS = new Set([
  "response.output_text.delta",
  "response.refusal.delta",
  "response.reasoning_text.delta",
  "response.reasoning_summary_text.delta",
  "response.function_call_arguments.delta",
  "response.custom_tool_call_input.delta",
]);

/** The fields of a response that may be large, and that never change once it has begun. */
type Echo = Pick<ResponseObject, "instructions" | "tools" | "tool_choice" | "text" | "metadata">;

const NO_ECHO: Echo = {
  instructions: null,
  tools: [],
  tool_choice: "auto",
  text: { format: { type: "text" } },
  metadata: {},
};

type Delta = Extract<StreamEvent, { delta: string }> & {
  content_index?: number;
  summary_index?: number;
  logprobs?: unknown[];
};

/** Consecutive events of one run. */
export interface EventBatch {
  events: PackedEvent[];
  /** About how much memory they take. */
  bytes: number;
}

/** Packs consecutive events as they come. */
export class EventPacker {
  #batch: EventBatch = { events: [], bytes: 0 };

  get isEmpty(): boolean {
    return this.#batch.events.length === 0;
  }

  /** Returns about how much memory the event takes. */
  add(event: StreamEvent): number {
    const { events } = this.#batch;
    const last = events.at(-1);
    let bytes: number;

    if (last && isPlainDelta(event) && continues(last, event)) {
      last.more ??= [];
      last.more.push(event.delta);
      bytes = event.delta.length + DELTA_OVERHEAD;
    } else {
      const packed = { event: withEcho(event, NO_ECHO) };
      events.push(packed);
      bytes = estimateLength(packed);
    }
    this.#batch.bytes += bytes;
    return bytes;
  }

  /** Returns what has been added since the last call. No later event changes it. */
  take(): EventBatch {
    const batch = this.#batch;
    this.#batch = { events: [], bytes: 0 };
    return batch;
  }
}

export function pack(events: StreamEvent[]): EventBatch {
  const packer = new EventPacker();
  for (const event of events) packer.add(event);
  return packer.take();
}

/** Returns the events as they were sent. `response` is any snapshot of their response. */
export function unpack({ event, more }: PackedEvent, response: Echo): StreamEvent[] {
  if (!more || !isPlainDelta(event)) return [withEcho(event, response)];
  const first = event.sequence_number;
  return [event.delta, ...more].map((delta, at) => ({
    ...event,
    delta,
    sequence_number: first + at,
  }));
}

/** Returns one event that has the same effect on the output as all that are packed here. */
export function merged(packed: PackedEvent): StreamEvent {
  const { event, more = [] } = packed;
  if (!isDelta(event)) return event;

  // A replay tells a summary by its index, which an event that was never stored has as undefined.
  const { summary_index, ...rest } = event;
  const joined = { delta: event.delta + more.join(""), sequence_number: lastSequence(packed) };
  return summary_index === undefined ? { ...rest, ...joined } : { ...event, ...joined };
}

export function lastSequence({ event, more }: PackedEvent): number {
  return event.sequence_number + (more?.length ?? 0);
}

function withEcho(event: StreamEvent, echo: Echo): StreamEvent {
  if (!isLifecycleEvent(event)) return event;
  const { instructions, tools, tool_choice, text, metadata } = echo;
  const response = { ...event.response, instructions, tools, tool_choice, text, metadata };
  return { ...event, response };
}

function isDelta(event: StreamEvent): event is Delta {
  return DELTAS.has(event.type);
}

function isPlainDelta(event: StreamEvent): event is Delta {
  return isDelta(event) && !event.logprobs?.length;
}

function continues({ event: first, more = [] }: PackedEvent, next: Delta): boolean {
  return (
    more.length < MAX_MORE_DELTAS &&
    next.delta.length <= MAX_MORE_LENGTH &&
    first.type === next.type &&
    isPlainDelta(first) &&
    first.output_index === next.output_index &&
    first.content_index === next.content_index &&
    first.summary_index === next.summary_index
  );
}
