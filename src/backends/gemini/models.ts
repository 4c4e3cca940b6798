import * as z from "zod";
import { lenient } from "../../base/zod-schemas.ts";
import type { ModelQuery } from "../http/model-list.ts";
import { pathSegment } from "../upstream.ts";

/** A page holds up to 1,000 models, so only a list that never ends has more pages than this. */
const MAX_PAGES = 20;

/** Google leaves out an empty list. Any other field shows that this is the list of another API. */
const modelPage = z
  .looseObject({
    models: z
      .array(
        z.object({
          name: z.string(),
          inputTokenLimit: lenient(z.int().positive()),
          supportedGenerationMethods: lenient(z.array(z.string())),
        }),
      )
      .optional(),
    nextPageToken: lenient(z.string()),
  })
  .refine((page) => page.models || page.nextPageToken || Object.keys(page).length === 0);

/** Lists the Gemini API's models that generate content, from every page of its list. */
export const queryModels: ModelQuery = async (client, headers) => {
  const listed: Awaited<ReturnType<ModelQuery>> = [];
  const query = new URLSearchParams({ pageSize: "1000" });

  for (let count = 0; count < MAX_PAGES; count++) {
    const page = modelPage.safeParse(await client.get(`models?${query}`, { headers }));
    if (!page.success) throw client.errors.failure("answered /models with no list of models.");

    const { models = [], nextPageToken } = page.data;
    for (const { name, inputTokenLimit, supportedGenerationMethods: methods } of models) {
      if (methods && !methods.includes("generateContent")) continue;
      listed.push({ name: bareName(name), window: inputTokenLimit });
    }
    if (!nextPageToken) return listed;
    query.set("pageToken", nextPageToken);
  }
  throw client.errors.failure(`answered /models with more than ${MAX_PAGES} pages.`);
};

/** Google's lists and examples put `models/` before a model's name. */
export function bareName(model: string): string {
  return model.replace(/^models\//, "");
}

/** Returns the route of one of a model's methods, such as `countTokens`. */
export function routeOf(model: string, method: string): string {
  return `models/${pathSegment(bareName(model))}:${method}`;
}

/**
 * Returns the generation of Gemini whose rules a model follows, such as 2.5. A name without one,
 * such as `gemini-flash-latest`, counts as the newest. Gemma follows Gemini 3 from its version 4.
 */
export function generationOf(model: string): number {
  const [, family, version] = /\b(gemini|gemma)-(\d+(?:\.\d+)?)/.exec(model) ?? [];
  if (!version) return Number.POSITIVE_INFINITY;
  if (family === "gemma") return Number(version) < 4 ? 2 : 3;
  return Number(version);
}
