import { randomUUID } from "node:crypto";
import type { Item } from "../protocol/items.ts";
import { isJsonObject } from "../protocol/json.ts";

/** About a millisecond's work. */
const PIECE_LENGTH = 256 * 1024;

const ENDS_INSIDE_PAIR = /[\ud800-\udbff]$/;

/** An item's JSON, for a column. */
export function bodyOf(item: Item): string | LongItem {
  return hasLongString(item) ? new LongItem(item) : JSON.stringify(item);
}

/** An item with an image or a file in it, whose JSON would hold up the streams if written at once. */
export class LongItem {
  readonly #item: Item;

  constructor(item: Item) {
    this.#item = item;
  }

  /** For a driver that can only take a parameter whole. */
  static whole(parameter: unknown): unknown {
    return parameter instanceof LongItem ? JSON.stringify(parameter.#item) : parameter;
  }

  /** Together they are exactly what `JSON.stringify` gives. */
  *pieces(): Generator<string> {
    const mark = randomUUID();
    const strings: string[] = [];
    const frame = JSON.stringify(this.#item, (_, value: unknown) => {
      if (!isLongString(value)) return value;
      strings.push(value);
      return mark;
    });

    for (const [at, before] of frame.split(mark).entries()) {
      yield before;
      yield* escapedPieces(strings[at] ?? "");
    }
  }
}

function* escapedPieces(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    let end = start + PIECE_LENGTH;
    if (ENDS_INSIDE_PAIR.test(text.slice(end - 1, end))) end--;
    yield JSON.stringify(text.slice(start, end)).slice(1, -1);
    start = end;
  }
}

function isLongString(value: unknown): value is string {
  return typeof value === "string" && value.length > PIECE_LENGTH;
}

function hasLongString(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(hasLongString);
  if (!isJsonObject(value)) return isLongString(value);

  for (const field in value) if (hasLongString(value[field])) return true;
  return false;
}
