import type { Segment } from "../../protocol/console.ts";
import type { Item } from "../../protocol/items.ts";
import type { ItemQuery } from "../items/items.ts";

const PAGE_BYTES = 4 * 1024 * 1024;
const SHOWN_LENGTH = 50_000;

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
  async takeLast(items: ItemQuery): Promise<LoadedItem[]> {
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
    }
    if (first === undefined) return [];

    const taken = items.where("seq", ">=", first).select(["seq", "response", "body"]);
    const rows = await taken.orderBy("seq").execute();
    return rows.map(({ body, ...row }) => ({ ...row, item: parseTruncated(body) }));
  }
}

/** Parses an item, and truncates any string that is too long to show in the console. */
export function parseTruncated(body: string): Item {
  if (body.length <= SHOWN_LENGTH) return JSON.parse(body);

  return JSON.parse(body, (_, value) => {
    if (typeof value !== "string" || value.length <= SHOWN_LENGTH) return value;
    const rest = value.length - SHOWN_LENGTH;
    return `${value.slice(0, SHOWN_LENGTH)}… [${rest} more characters are not shown]`;
  });
}
