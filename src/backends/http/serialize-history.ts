import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { asLongJson, estimateLength } from "../../base/long-json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import { wellFormed } from "../../base/well-formed.ts";
import type { StoredHistory } from "../../turn/backend.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { SerializedJson } from "./serialize.ts";

// Each turn of a chain sends the engine all that the turn before did. Comparing two rendered messages
// is far cheaper than serializing one, as their long texts are the same strings, so the bytes are kept.

/** A change to one message costs the serializing of about this much before it. */
const SEGMENT_LENGTH = 32 * 1024;

/** UTF-8 and escapes can make the bytes of a history more than its size in memory. */
const KEPT_BYTES_PER_STORED = 2;

/** Some consecutive elements of a list, and their JSON with a comma before each. */
interface Segment {
  elements: unknown[];
  bytes: Uint8Array;
  wasRepaired: boolean;
}

const KEPT = new WeakMap<StoredHistory["key"], Segment[]>();
const ENCODER = new TextEncoder();

/**
 * Returns the body with its history already serialized. The list under
 * `field`, and all within it, must not be changed afterwards.
 */
export async function withSerializedHistory(
  body: JsonObject,
  field: string,
  storedHistory: StoredHistory,
  repaired: CountRepair,
): Promise<JsonObject> {
  const list = body[field];
  if (!Array.isArray(list) || list.length === 0) return body;
  const earlier = KEPT.get(storedHistory.key) ?? [];
  const segments: Segment[] = [];
  const slicer = new TimeSlicer();
  let isReusing = true;

  for (let at = 0; at < list.length; ) {
    const known: Segment | undefined = isReusing ? earlier[segments.length] : undefined;
    isReusing = known?.elements.every((each, offset) => isSame(each, list[at + offset])) ?? false;
    const segment = known && isReusing ? known : await segmentFrom(list, at);
    segments.push(segment);
    at += segment.elements.length;
    if (slicer.isExhausted) await slicer.yield();
  }
  KEPT.set(storedHistory.key, firstSegments(segments, storedHistory.size * KEPT_BYTES_PER_STORED));

  if (segments.some(({ wasRepaired }) => wasRepaired)) repaired("history_text_invalid");
  const pieces = segments.map(({ bytes }, at) => (at === 0 ? bytes.subarray(1) : bytes));
  return { ...body, [field]: new SerializedJson([Buffer.from("["), ...pieces, Buffer.from("]")]) };
}

async function segmentFrom(list: unknown[], start: number): Promise<Segment> {
  let end = start;
  for (let length = 0; end < list.length && length < SEGMENT_LENGTH; end++) {
    length += estimateLength(list[end]);
  }
  const elements = list.slice(start, end);
  let wasRepaired = false;

  function repair(json: string): string {
    const repaired = wellFormed(json);
    wasRepaired ||= repaired !== json;
    return repaired;
  }
  const long = await asLongJson(elements)?.toBuffers(repair);
  // A small `Buffer` is part of a shared pool, all of which it would keep alive.
  const array = long ? Buffer.concat(long) : ENCODER.encode(repair(JSON.stringify(elements)));
  array.set(Buffer.from(","));
  return { elements, bytes: array.subarray(0, -1), wasRepaired };
}

/** The first segments that together have at most this many bytes. */
function firstSegments(segments: Segment[], maxBytes: number): Segment[] {
  let total = 0;
  return segments.filter(({ bytes }) => {
    total += bytes.length;
    return total <= maxBytes;
  });
}

/**
 * Compares two JSON values, whatever the order of their fields. `isDeepStrictEqual` would take longer
 * than serializing them.
 */
function isSame(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (Array.isArray(one)) {
    if (!Array.isArray(other) || one.length !== other.length) return false;
    return one.every((each, at) => isSame(each, other[at]));
  }
  if (!isJsonObject(one) || !isJsonObject(other)) return false;

  for (const name in one) if (!isSame(one[name], other[name])) return false;
  for (const name in other) if (!(name in one)) return false;
  return true;
}
