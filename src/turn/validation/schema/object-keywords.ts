import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { quote } from "../../../protocol/errors.ts";
import type { Keyword, Visit } from "./evaluator.ts";
import { matchesPattern } from "./patterns.ts";
import { countLimit } from "./value-keywords.ts";

const countFields = (visit: Visit) =>
  isJsonObject(visit.value) ? keysOf(visit, visit.value).length : undefined;

/** Draft 7 has one keyword for both kinds of dependency, and later drafts have one for each. */
const dependencies: Keyword = (visit, byField) => {
  if (!isJsonObject(visit.value) || !isJsonObject(byField)) return;
  for (const key of keysOf(visit, visit.value)) {
    if (!Object.hasOwn(byField, key)) continue;
    const needed = byField[key];
    if (Array.isArray(needed)) required(visit, needed);
    else visit.include(visit.visitHere(needed));
  }
};

const required: Keyword = (visit, names) => {
  if (!isJsonObject(visit.value) || !Array.isArray(names)) return;
  visit.budget.spend(names.length);
  for (const name of names) {
    if (typeof name !== "string" || Object.hasOwn(visit.value, name)) continue;
    visit.budget.spendOnText(name);
    visit.fail(`the required field ${quote(name, 60)} is missing`);
    if (visit.isDone) return;
  }
};

export const OBJECT_KEYWORDS: Record<string, Keyword> = {
  required,
  dependencies,
  dependentRequired: dependencies,
  dependentSchemas: dependencies,
  minProperties: countLimit("at least", "fields", countFields),
  maxProperties: countLimit("at most", "fields", countFields),

  propertyNames(visit, schema) {
    if (!isJsonObject(visit.value)) return;
    for (const key of keysOf(visit, visit.value)) {
      const { passes, isCertain } = visit.visitChild(schema, key, key);
      if (!passes) visit.fail(`${quote(key, 60)} is not allowed as the name of a field`);
      else if (!isCertain) visit.isCertain = false;
    }
  },
};

/** Checks `properties`, `patternProperties` and `additionalProperties`, which act together. */
export function checkFields(visit: Visit, object: JsonObject): void {
  const { properties, patternProperties, additionalProperties } = visit.schema;
  if (!properties && !patternProperties && additionalProperties === undefined) return;
  const declared = isJsonObject(properties) ? properties : {};
  const byPattern = isJsonObject(patternProperties) ? patternProperties : {};
  const patterns = patternProperties ? keysOf(visit, byPattern) : [];

  function checkField(key: string, value: unknown): void {
    let isKnown = Object.hasOwn(declared, key);
    if (isKnown) visit.include(visit.visitChild(declared[key], key, value, true));

    for (const pattern of patterns) {
      visit.budget.spend(1);
      const isPlain = visit.evaluator.mode === "plain";
      const matches = isPlain ? undefined : matchesPattern(pattern, key, visit.budget);
      if (matches === undefined) visit.isCertain = false;
      if (matches) visit.include(visit.visitChild(byPattern[pattern], key, value));
      if (matches !== false) isKnown = true;
    }
    if (!isKnown) checkOtherField(visit, additionalProperties, key, value);
  }

  // Scalars go first, so that a union's wrong branch fails on its tag before it descends.
  const keys = keysOf(visit, object);
  for (const isNested of [false, true]) {
    for (const key of keys) {
      if (visit.isDone) return;
      if ((typeof object[key] === "object") === isNested) checkField(key, object[key]);
    }
  }
}

export function checkUnevaluatedFields(visit: Visit, object: JsonObject): void {
  for (const key of keysOf(visit, object)) {
    if (visit.evaluated?.has(key)) continue;
    checkOtherField(visit, visit.schema.unevaluatedProperties, key, object[key]);
  }
}

function checkOtherField(visit: Visit, schema: unknown, key: string, value: unknown): void {
  if (schema === false) visit.fail(`the field ${quote(key, 60)} is unknown`);
  else if (schema !== undefined) visit.include(visit.visitChild(schema, key, value));
}

function keysOf(visit: Visit, object: JsonObject): string[] {
  const keys = Object.keys(object);
  visit.budget.spend(keys.length);
  return keys;
}
