import * as z from "zod";
import { clientId, type Item } from "./items.ts";

/** Reads an integer that comes as text, as in a URL's query or in a form. */
export function integerText(schema: z.ZodInt) {
  return z.preprocess(
    (text) => (typeof text === "string" && /^-?\d+$/.test(text) ? Number(text) : text),
    schema,
  );
}

export const pageQuery = z.object({
  limit: integerText(z.int().min(1).max(100)).default(20),
  order: z.enum(["asc", "desc"]).default("desc"),
  after: clientId.optional(),
});

export type PageQuery = z.output<typeof pageQuery>;

/** The query of a list that can also be read backwards. */
export const twoWayPageQuery = pageQuery.extend({ before: clientId.optional() });

export type TwoWayPageQuery = z.output<typeof twoWayPageQuery>;

export interface Page<Element = Item> {
  items: Element[];
  hasMore: boolean;
}

export function itemList<Element extends { id: string }>({ items, hasMore }: Page<Element>) {
  return {
    object: "list",
    data: items,
    first_id: items[0]?.id ?? null,
    last_id: items.at(-1)?.id ?? null,
    has_more: hasMore,
  };
}
