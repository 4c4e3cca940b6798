import { isJsonObject } from "./json.ts";
import { TimeSlicer } from "./time-slicer.ts";

// Which values count as long also decides how `store/responses/input-digest.ts` hashes them, so the lengths below
// are part of the storage format.

/** Serializing this many characters takes about a millisecond. */
const PIECE_LENGTH = 256 * 1024;

/** The length that `estimateLength` counts for every value, in addition to its text. */
const VALUE_OVERHEAD = 16;

/** A piece of many short values ends early, because each of them takes time. */
const MAX_TEXTS = 20_000;

const HIGH_SURROGATE = /[\ud800-\udbff]$/;

/** Returns a column's value: JSON text, or a `LongJson` if serializing it would take long. */
export function toJsonColumn(value: object): string | LongJson {
  return asLongJson(value) ?? JSON.stringify(value);
}

/** Wraps a long value. Returns undefined if it is short enough to serialize at once. */
export function asLongJson(value: object): LongJson | undefined {
  const long = new Set<unknown>();
  return isLong(value, long) ? new LongJson(value, long) : undefined;
}

/**
 * A value, such as an item with an image, that is serialized in pieces because one `JSON.stringify`
 * call would stall running streams.
 */
export class LongJson {
  readonly #value: object;
  readonly #long: Set<unknown>;

  constructor(value: object, long: Set<unknown>) {
    this.#value = value;
    this.#long = long;
  }

  /** Serializes a `LongJson` parameter at once, for a driver that cannot take it in pieces. */
  static whole(parameter: unknown): unknown {
    return parameter instanceof LongJson ? JSON.stringify(parameter.#value) : parameter;
  }

  /** Yields pieces that add up to what `JSON.stringify` gives. Short strings are never split. */
  *pieces(): Generator<string> {
    let piece = "";
    let texts = 0;
    for (const text of flatten(write(this.#value, this.#long))) {
      if (piece.length + text.length > PIECE_LENGTH || ++texts > MAX_TEXTS) {
        yield piece;
        piece = "";
        texts = 0;
      }
      piece += text;
    }
    yield piece;
  }

  /** Serializes the value in time slices. `change` is applied to each piece. */
  async toBuffers(change = (piece: string) => piece): Promise<Buffer[]> {
    const slicer = new TimeSlicer();
    const buffers: Buffer[] = [];
    for (const piece of this.pieces()) {
      if (slicer.isExhausted) await slicer.yield();
      buffers.push(Buffer.from(change(piece)));
    }
    return buffers;
  }
}

function isLong(value: object, long: Set<unknown>): boolean {
  return long.has(value) || estimateLength(value, long) > PIECE_LENGTH;
}

/**
 * Estimates the length of a value's JSON. Given `long`, it stops as soon as it finds an object or an
 * array to be long, and adds that one and those around it to the set.
 */
export function estimateLength(value: unknown, long?: Set<unknown>): number {
  if (typeof value === "string") return VALUE_OVERHEAD + value.length;
  if (typeof value !== "object" || value === null) return VALUE_OVERHEAD;

  let length = VALUE_OVERHEAD;
  if (isJsonObject(value)) {
    for (const name in value) {
      length += name.length + estimateLength(value[name], long);
      if (long && length > PIECE_LENGTH) break;
    }
  } else if (Array.isArray(value)) {
    for (const element of value) {
      length += estimateLength(element, long);
      if (long && length > PIECE_LENGTH) break;
    }
  }
  if (length > PIECE_LENGTH) long?.add(value);
  return length;
}

/** Gives a value's text, with a nested generator in the place of each of its members. */
type Parts = Generator<string | Parts>;

/** With `yield*`, each text would pass through one generator for each level of nesting. */
function* flatten(outermost: Parts): Generator<string> {
  const open = [outermost];
  for (let parts = open.at(-1); parts; parts = open.at(-1)) {
    const { done, value } = parts.next();
    if (done) open.pop();
    else if (typeof value === "string") yield value;
    else open.push(value);
  }
}

function* write(value: unknown, long: Set<unknown>): Parts {
  if (typeof value === "string" && value.length > PIECE_LENGTH) {
    yield* writeString(value);
  } else if (Array.isArray(value) && isLong(value, long)) {
    for (const [at, element] of value.entries()) {
      yield at === 0 ? "[" : ",";
      yield write(element, long);
    }
    yield "]";
  } else if (isJsonObject(value) && isLong(value, long)) {
    const names = Object.keys(value).filter((name) => value[name] !== undefined);
    yield "{";
    for (const [at, name] of names.entries()) {
      yield `${at === 0 ? "" : ","}${JSON.stringify(name)}:`;
      yield write(value[name], long);
    }
    yield "}";
  } else {
    yield JSON.stringify(value ?? null);
  }
}

function* writeString(text: string): Generator<string> {
  yield '"';
  for (let start = 0; start < text.length; ) {
    let end = start + PIECE_LENGTH;
    if (HIGH_SURROGATE.test(text.slice(end - 1, end))) end--;
    yield JSON.stringify(text.slice(start, end)).slice(1, -1);
    start = end;
  }
  yield '"';
}
