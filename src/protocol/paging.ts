import * as z from "zod";
import { clientId, type Item } from "./items.ts";

export const pageQuery = z.object({
  limit: z
    .preprocess(
      (text) => (typeof text === "string" && /^-?\d+$/.test(text) ? Number(text) : text),
      z.int().min(1).max(100),
    )
    .default(20),
  order: z.enum(["asc", "desc"]).default("desc"),
  after: clientId.optional(),
});

export type PageQuery = z.output<typeof pageQuery>;

export interface Page {
  items: Item[];
  hasMore: boolean;
}

export function itemList({ items, hasMore }: Page) {
  return {
    object: "list",
    data: items,
    first_id: items[0]?.id ?? null,
    last_id: items.at(-1)?.id ?? null,
    has_more: hasMore,
  };
}
