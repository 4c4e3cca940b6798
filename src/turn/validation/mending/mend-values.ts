import type { Schema } from "@cfworker/json-schema";
import { type Budget, weightOf } from "../budget.ts";
import type { NormalizedSchema } from "../schema/normalize.ts";
import { isMismatch, type Violation, violationsOf } from "../schema/violations.ts";
import { editJson, type JsonNode, locateValues } from "./edit-json.ts";
import { readingsOf } from "./readings.ts";

/** With more ways than this to mend a text, its meaning counts as uncertain. */
const MAX_PLANS = 16;

/** New texts for values, which together may remove some violations. `undefined` omits the field. */
type EditPlan = [JsonNode, string | undefined][];

/**
 * Changes only the values that violate the schema, in place. Returns undefined unless exactly one
 * reading of them makes the whole text pass. `original` is the text before its syntax was mended.
 */
export function mendValues(
  { text, original }: { text: string; original: string },
  violations: Violation[],
  schema: NormalizedSchema,
  budget: Budget,
): string | undefined {
  // If so, a `true` may have been written as `True`, and its own text is no longer known.
  const mayHavePythonBooleans = /True|False/.test(original);
  // Set when some readings were not tried, so that one that passes may not be the only one.
  let isUncertain = false;

  function check(json: string, part: Schema): Violation[] {
    budget.spend(schema.size * weightOf(json));
    return violationsOf(JSON.parse(json), part, budget);
  }

  /** Returns every mended form of a JSON text that passes a part of the schema. */
  function mend(json: string, found: Violation[], part: Schema): string[] {
    budget.spend(4 * weightOf(json));
    const root = locateValues(json);
    if (!root) isUncertain = true;
    if (!root || isUncertain) return [];

    const texts = plansFor(found, json, root).flatMap((plan) => {
      const changes = new Map(plan);
      const isConsistent = plan.every(([node, change]) => changes.get(node) === change);
      return isConsistent ? editJson(json, changes) : [];
    });
    return [...new Set(texts)].filter((each) => check(each, part).length === 0);
  }

  /** A plan for several violations joins one plan for each of them. */
  function plansFor(found: Violation[], json: string, root: JsonNode): EditPlan[] {
    // A value may fail `type` and `enum` alike, and must not be counted as two choices.
    const choices = new Map<string, EditPlan[]>();
    for (const violation of found) {
      const plans = plansForOne(violation, json, root);
      if (plans.length === 0) return [];
      choices.set(plans.map(keyOf).join(), plans);
    }

    const count = [...choices.values()].reduce((product, plans) => product * plans.length, 1);
    if (count > MAX_PLANS) isUncertain = true;
    return Array.from({ length: isUncertain ? 0 : count }, (_, index) => {
      let rest = index;
      return [...choices.values()].flatMap((plans) => {
        const chosen = plans[rest % plans.length] ?? [];
        rest = Math.floor(rest / plans.length);
        return chosen;
      });
    });
  }

  function plansForOne(violation: Violation, json: string, root: JsonNode): EditPlan[] {
    if (violation.branches) {
      const plans = violation.branches.flatMap((branch) => plansFor(branch, json, root));
      return [...new Map(plans.map((plan) => [keyOf(plan), plan])).values()];
    }
    const { path } = violation;
    const node = path.reduce<JsonNode | undefined>((at, key) => at?.children?.get(key), root);
    if (!node || node.children || !isMismatch(violation)) return [];
    if (violation.value === null)
      return violation.via === "properties" ? [[[node, undefined]]] : [];

    const source = json.slice(node.start, node.end);
    budget.spend(source.length);
    return readingsOf(violation, source)
      .flatMap((reading) => passingForms(reading, violation))
      .map((reading) => [[node, reading]]);
  }

  function passingForms(reading: string, { schema: part, value }: Violation): string[] {
    const found = check(reading, part);
    // A list or an object of the right type may hold values that need mending in their turn.
    if (found.some((each) => each.path.length === 0 && !each.branches)) return [];
    // To read `7` as `["7"]` would take two guesses, though, so only a string is read that far.
    const mayMendInside = typeof value === "string" && /^[[{]/.test(reading);
    if (found.length > 0) return mayMendInside ? mend(reading, found, part) : [];
    if (typeof value === "boolean" && reading[0] === '"' && mayHavePythonBooleans)
      isUncertain = true;
    return [reading];
  }

  function keyOf(plan: EditPlan): string {
    const key = JSON.stringify(plan.map(([node, change]) => [node.start, change]));
    budget.spend(key.length >> 2);
    return key;
  }

  const passing = mend(text, violations, schema.root);
  return passing.length === 1 && !isUncertain ? passing[0] : undefined;
}
