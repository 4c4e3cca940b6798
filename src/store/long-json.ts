import { isJsonObject } from "../base/json.ts";

// Which values count as long also decides how `input-digest.ts` hashes them, which is a format.

/** About a millisecond's work. */
const PIECE_LENGTH = 256 * 1024;

/** What a value counts for beside its text. */
const VALUE_LENGTH = 16;

const ENDS_INSIDE_PAIR = /[\ud800-\udbff]$/;

/** For a column. */
export function jsonOf(value: object): string | LongJson {
  return longJsonOf(value) ?? JSON.stringify(value);
}

/** Undefined for a value that is short enough to be written at once. */
export function longJsonOf(value: object): LongJson | undefined {
  const long = new Set<unknown>();
  return measure(value, long) > PIECE_LENGTH ? new LongJson(value, long) : undefined;
}

/** A value, such as an item with an image, whose JSON would hold up the streams if written at once. */
export class LongJson {
  readonly #value: object;
  readonly #long: Set<unknown>;

  constructor(value: object, long: Set<unknown>) {
    this.#value = value;
    this.#long = long;
  }

  /** For a driver that can only take a parameter whole. */
  static whole(parameter: unknown): unknown {
    return parameter instanceof LongJson ? JSON.stringify(parameter.#value) : parameter;
  }

  /** Together they are exactly what `JSON.stringify` gives. No short string is cut. */
  *pieces(): Generator<string> {
    let piece = "";
    for (const text of write(this.#value, this.#long)) {
      if (piece.length + text.length > PIECE_LENGTH) {
        yield piece;
        piece = "";
      }
      piece += text;
    }
    yield piece;
  }
}

/** About the length of a value's JSON. It adds the long objects and arrays in it to `long`. */
export function measure(value: unknown, long?: Set<unknown>): number {
  if (typeof value === "string") return VALUE_LENGTH + value.length;
  if (typeof value !== "object" || value === null) return VALUE_LENGTH;

  let length = VALUE_LENGTH;
  if (isJsonObject(value)) {
    for (const name of Object.keys(value)) length += name.length + measure(value[name], long);
  } else if (Array.isArray(value)) {
    for (const element of value) length += measure(element, long);
  }
  if (length > PIECE_LENGTH) long?.add(value);
  return length;
}

function* write(value: unknown, long: Set<unknown>): Generator<string> {
  if (typeof value === "string" && value.length > PIECE_LENGTH) {
    yield* writeString(value);
  } else if (Array.isArray(value) && long.has(value)) {
    for (const [at, element] of value.entries()) {
      yield at === 0 ? "[" : ",";
      yield* write(element, long);
    }
    yield "]";
  } else if (isJsonObject(value) && long.has(value)) {
    const names = Object.keys(value).filter((name) => value[name] !== undefined);
    yield "{";
    for (const [at, name] of names.entries()) {
      yield `${at === 0 ? "" : ","}${JSON.stringify(name)}:`;
      yield* write(value[name], long);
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
    if (ENDS_INSIDE_PAIR.test(text.slice(end - 1, end))) end--;
    yield JSON.stringify(text.slice(start, end)).slice(1, -1);
    start = end;
  }
  yield '"';
}
