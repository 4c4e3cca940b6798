import { JsonNesting } from "../../base/json.ts";
import type { Segment } from "../../protocol/console.ts";
import type { Item } from "../../protocol/items.ts";
import { sizeInMemory } from "../../turn/memory.ts";
import type { ItemQuery } from "../items/items.ts";
import type { Scope } from "../sql/tables.ts";

const PAGE_BYTES = 4 * 1024 * 1024;
const SHOWN_LENGTH = 50_000;
const SHOWN_VALUES = 20_000;

export interface LoadedItem {
  seq: number;
  response: number | null;
  item: Item;
}

/** A segment of a timeline whose calls have not yet been paired with their outputs. */
export interface SegmentDraft extends Omit<Segment, "items"> {
  rows: LoadedItem[];
}

/** Tracks how many more items and bytes a page may load. The last item may overshoot the bytes. */
export class ItemBudget {
  #items: number;
  #bytes = PAGE_BYTES;

  constructor(items: number) {
    this.#items = items;
  }

  get isExhausted(): boolean {
    return this.#items <= 0 || this.#bytes <= 0;
  }

  /** Loads as many of the last items as the budget allows, and returns them oldest first. */
  async takeLast(scope: Scope, items: ItemQuery): Promise<LoadedItem[]> {
    const sizes = await items
      .select(({ fn }) => ["seq", fn<number>("octet_length", ["body"]).as("bytes")])
      .orderBy("seq", "desc")
      .limit(this.#items)
      .execute();

    let first: number | undefined;
    for (const { seq, bytes } of sizes) {
      if (this.isExhausted) break;
      first = seq;
      this.#items--;
      this.#bytes -= bytes;
      scope.reserve?.(bytes);
    }
    if (first === undefined) return [];

    const taken = items.where("seq", ">=", first).select(["seq", "id", "response", "body"]);
    const rows = await taken.orderBy("seq").execute();
    return rows.map(({ id, body, ...row }) => ({
      ...row,
      item: parseTruncated(scope, { id, body }),
    }));
  }
}

/** Reserves what a text takes besides its length once it is parsed. Returns false if that is too much to show. */
export function reserveValues(scope: Scope, text: string): boolean {
  const nesting = new JsonNesting();
  for (let at = 0; at < text.length && nesting.values <= SHOWN_VALUES; at += SHOWN_LENGTH) {
    nesting.feed(text.slice(at, at + SHOWN_LENGTH));
  }
  if (nesting.values > SHOWN_VALUES) return false;
  scope.reserve?.(sizeInMemory(0, nesting.values));
  return true;
}

/** Parses an item, and leaves out what is too long to show in the console. */
export function parseTruncated(scope: Scope, { id, body }: { id: string; body: string }): Item {
  if (!reserveValues(scope, body)) {
    const note = `This item has more than ${SHOWN_VALUES} values, and is not shown.`;
    return { type: "callsign:large_item", id, note };
  }
  if (body.length <= SHOWN_LENGTH) return JSON.parse(body);

  return JSON.parse(body, (_, value) => {
    if (typeof value !== "string" || value.length <= SHOWN_LENGTH) return value;
    const rest = value.length - SHOWN_LENGTH;
    return `${value.slice(0, SHOWN_LENGTH)}… [${rest} more characters are not shown]`;
  });
}
