import * as z from "zod";
import { ApiError, quote } from "../../protocol/errors.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import type { ListedModel } from "../../routing/model-table.ts";

const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
  after_id: z.string().optional(),
  before_id: z.string().optional(),
});

/** The fields that Anthropic's SDKs read of a model. `created` is in seconds. */
export function anthropicModel({ name, window }: ListedModel, created: number) {
  return {
    type: "model",
    display_name: name,
    created_at: new Date(created * 1000).toISOString(),
    max_input_tokens: window ?? null,
  };
}

/** Returns the page of models that a query asks for, with Anthropic's fields for paging. */
export function anthropicPage<Model extends { id: string }>(models: Model[], query: unknown) {
  const { limit, after_id, before_id } = parseOrRefuse(pageQuery, query);

  function indexOf(id: string, param: string): number {
    const index = models.findIndex((model) => model.id === id);
    if (index !== -1) return index;
    const message = `Invalid value for '${param}': no model is named ${quote(id)}.`;
    throw new ApiError("invalidValue", message, { param });
  }

  const start = after_id ? indexOf(after_id, "after_id") + 1 : 0;
  const range = models.slice(start, before_id ? indexOf(before_id, "before_id") : undefined);
  const data = before_id ? range.slice(-limit) : range.slice(0, limit);
  const ends = { first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null };
  return { data, has_more: data.length < range.length, ...ends };
}
