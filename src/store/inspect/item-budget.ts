import type { Segment } from "../../protocol/console.ts";
import type { Item } from "../../protocol/items.ts";
import type { ItemQuery } from "../items.ts";

const PAGE_BYTES = 4 * 1024 * 1024;
const SHOWN_LENGTH = 50_000;

export interface ReadItem {
  seq: number;
  response: number | null;
  item: Item;
}

/** A segment whose calls have not yet been given their answers. */
export interface Draft extends Omit<Segment, "items"> {
  rows: ReadItem[];
}

/** How much more a page may load. The item that takes it past its bytes is the last. */
export class ItemBudget {
  #items: number;
  #bytes = PAGE_BYTES;

  constructor(items: number) {
    this.#items = items;
  }

  get isSpent(): boolean {
    return this.#items <= 0 || this.#bytes <= 0;
  }

  /** As many of the last items as fit, oldest first. */
  async takeLast(items: ItemQuery): Promise<ReadItem[]> {
    const sizes = await items
      .select(({ fn }) => ["seq", fn<number>("octet_length", ["body"]).as("bytes")])
      .orderBy("seq", "desc")
      .limit(this.#items)
      .execute();

    let first: number | undefined;
    for (const { seq, bytes } of sizes) {
      if (this.isSpent) break;
      first = seq;
      this.#items--;
      this.#bytes -= bytes;
    }
    if (first === undefined) return [];

    const taken = items.where("seq", ">=", first).select(["seq", "response", "body"]);
    const rows = await taken.orderBy("seq").execute();
    return rows.map(({ body, ...row }) => ({ ...row, item: parseShortened(body) }));
  }
}

export function parseShortened(body: string): Item {
  if (body.length <= SHOWN_LENGTH) return JSON.parse(body);

  return JSON.parse(body, (_, value) => {
    if (typeof value !== "string" || value.length <= SHOWN_LENGTH) return value;
    const rest = value.length - SHOWN_LENGTH;
    return `${value.slice(0, SHOWN_LENGTH)}… [${rest} more characters are not shown]`;
  });
}
