import { canonicalJson } from "./canonical-json.ts";
import type { Keyword, Visit } from "./evaluator.ts";
import { countLimit } from "./value-keywords.ts";

const countItems = ({ value }: Visit) => (Array.isArray(value) ? value.length : undefined);

/** Checks a tuple's positions. Draft 2020-12 calls them `prefixItems`, and earlier ones `items`. */
const positions: Keyword = (visit, schemas) => {
  if (Array.isArray(schemas)) checkItems(visit, 0, schemas.length, (at) => schemas[at]);
};

export const ARRAY_KEYWORDS: Record<string, Keyword> = {
  minItems: countLimit("at least", "items", countItems),
  maxItems: countLimit("at most", "items", countItems),
  prefixItems: positions,

  items(visit, schema) {
    if (Array.isArray(schema)) positions(visit, schema);
    else checkRest(visit, visit.schema.prefixItems, schema);
  },

  additionalItems(visit, schema) {
    if (Array.isArray(visit.schema.items)) checkRest(visit, visit.schema.items, schema);
  },

  contains(visit, schema) {
    if (!Array.isArray(visit.value)) return;
    const { minContains, maxContains } = visit.schema;
    const least = typeof minContains === "number" ? minContains : 1;
    const matches = visit.value
      .map((item, at) => visit.visitChild(schema, at, item))
      .filter(({ passes }) => passes);
    for (const match of matches) visit.include(match);

    const certain = matches.filter(({ isCertain }) => isCertain).length;
    if (matches.length < least) {
      visit.fail(`expected at least ${least} items that fit the schema under 'contains'`);
    } else if (typeof maxContains === "number" && certain > maxContains) {
      visit.fail(`expected at most ${maxContains} items that fit the schema under 'contains'`);
    }
  },

  uniqueItems(visit, isUnique) {
    if (isUnique !== true || !Array.isArray(visit.value)) return;
    const seen = new Map<string, number>();
    for (const [at, item] of visit.value.entries()) {
      const key = canonicalJson(item, visit.budget);
      const earlier = seen.get(key.text);
      if (earlier !== undefined && key.isExact) {
        visit.fail(`items ${earlier} and ${at} are equal, and all must differ`);
        return;
      }
      if (earlier !== undefined) visit.isCertain = false;
      seen.set(key.text, at);
    }
  },
};

export function checkUnevaluatedItems(visit: Visit, items: unknown[]): void {
  const schema = visit.schema.unevaluatedItems;
  if (schema === undefined) return;
  checkItems(visit, 0, items.length, (at) => visit.evaluated?.has(at) || schema);
}

function checkRest(visit: Visit, tuple: unknown, schema: unknown): void {
  const from = Array.isArray(tuple) ? tuple.length : 0;
  checkItems(visit, from, Number.POSITIVE_INFINITY, () => schema);
}

function checkItems(visit: Visit, from: number, to: number, schemaAt: (at: number) => unknown) {
  const { value } = visit;
  if (!Array.isArray(value)) return;
  for (let at = from; at < Math.min(to, value.length) && !visit.isDone; at++) {
    visit.include(visit.visitChild(schemaAt(at), at, value[at]));
  }
}
