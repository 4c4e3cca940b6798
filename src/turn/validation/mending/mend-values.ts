import type { Evaluator } from "../schema/evaluator.ts";
import { type Mismatch, pathOf, type Subschema, type Violation } from "../schema/violation.ts";
import { readingsOf } from "./readings.ts";
import { applyEdits, type Edit, type JsonNode, scanJson } from "./scan-json.ts";

/** With more ways than this to mend a text, its meaning counts as uncertain. */
const MAX_PLANS = 16;

/** A new text for one value. Without a text, the value's field is left out. */
interface Change {
  node: JsonNode;
  text: string | undefined;
}

/** Changes that together may remove some violations. */
type Plan = Change[];

/**
 * Changes only the values that violate the schema, in place. Returns undefined unless exactly one
 * reading of them makes the whole text pass. `original` is the text before its syntax was mended.
 */
export function mendValues(
  text: string,
  violations: Violation[],
  evaluator: Evaluator,
  original: string,
): string | undefined {
  const mender = new ValueMender(evaluator, /True|False/.test(original));
  const passing = mender.mend(text, violations);
  return passing.length === 1 && !mender.isUncertain ? passing[0] : undefined;
}

class ValueMender {
  /** Whether some readings were not tried, so that one that passes may not be the only one. */
  isUncertain = false;
  readonly #evaluator: Evaluator;
  /** If so, a `true` may have been written as `True`, and its own text is no longer known. */
  readonly #mayHavePythonBooleans: boolean;

  constructor(evaluator: Evaluator, mayHavePythonBooleans: boolean) {
    this.#evaluator = evaluator;
    this.#mayHavePythonBooleans = mayHavePythonBooleans;
  }

  /** Returns every mended form of a JSON text that passes the schema, or the given part of it. */
  mend(text: string, violations: Violation[], part?: Subschema): string[] {
    const scan = scanJson(text, this.#evaluator.budget);
    if (scan?.hasDuplicateKeys) this.isUncertain = true;
    if (!scan || this.isUncertain) return [];

    const plans = this.#plansFor(violations, text, scan.root);
    const texts = new Set(plans.flatMap((plan) => applyPlan(text, plan) ?? []));
    return [...texts].filter((each) => this.#violationsOf(each, part).length === 0);
  }

  /** A plan for several violations joins one plan for each of them. */
  #plansFor(violations: Violation[], text: string, root: JsonNode): Plan[] {
    const choices: Plan[][] = [];
    for (const violation of violations) {
      const plans = this.#plansForOne(violation, text, root);
      if (plans.length === 0) return [];
      choices.push(plans);
    }

    const count = choices.reduce((product, plans) => product * plans.length, 1);
    if (count > MAX_PLANS) {
      this.isUncertain = true;
      return [];
    }
    return Array.from({ length: count }, (_, index) => {
      let rest = index;
      const plan = choices.flatMap((plans) => {
        const chosen = plans[rest % plans.length] ?? [];
        rest = Math.floor(rest / plans.length);
        return chosen;
      });
      this.#evaluator.budget.spend(2 * plan.length);
      return plan;
    });
  }

  #plansForOne(violation: Violation, text: string, root: JsonNode): Plan[] {
    if (violation.kind === "constraint") return [];
    if (violation.kind === "union") {
      const plans = violation.branches.flatMap((branch) => this.#plansFor(branch, text, root));
      return [...new Map(plans.map((plan) => [keyOf(plan), plan])).values()];
    }

    const path = pathOf(violation.place);
    this.#evaluator.budget.spend(4 + path.length);
    const node = path.reduce<JsonNode | undefined>((at, key) => at?.children?.get(key), root);
    if (!node) return [];
    if (violation.value === null) {
      return violation.place.isDeclared ? [[{ node, text: undefined }]] : [];
    }
    const readings = this.#passingReadings(violation, text.slice(node.start, node.end));
    return readings.map((reading) => [{ node, text: reading }]);
  }

  #passingReadings(mismatch: Mismatch, source: string): string[] {
    return readingsOf(mismatch, source, this.#evaluator.budget).flatMap((reading) => {
      const violations = this.#violationsOf(reading, mismatch);
      const isContainer = /^[[{]/.test(reading);
      const passing =
        violations.length === 0
          ? [reading]
          : isContainer
            ? this.mend(reading, violations, mismatch)
            : [];

      const isQuotedBoolean = typeof mismatch.value === "boolean" && !isContainer;
      if (passing.length > 0 && isQuotedBoolean && this.#mayHavePythonBooleans) {
        this.isUncertain = true;
      }
      return passing;
    });
  }

  #violationsOf(text: string, part: Subschema | undefined): Violation[] {
    this.#evaluator.budget.spend(4 + (text.length >> 3));
    return this.#evaluator.violationsOf(JSON.parse(text), part);
  }
}

function keyOf(plan: Plan): string {
  return JSON.stringify(plan.map(({ node, text }) => [node.start, text]));
}

/** Returns undefined if the plan changes one value in two ways. */
function applyPlan(text: string, plan: Plan): string | undefined {
  const changes = new Map(plan.map((change) => [change.node, change.text]));
  if (plan.some((change) => changes.get(change.node) !== change.text)) return undefined;

  const edits: Edit[] = [];
  const omitted = new Set<JsonNode>();
  for (const [node, replacement] of changes) {
    if (replacement === undefined) omitted.add(node);
    else edits.push({ start: node.start, end: node.end, text: replacement });
  }
  const objects = new Set([...omitted].map(({ parent }) => parent));
  const omissions = [...objects].flatMap((object) =>
    omitFields([...(object?.children?.values() ?? [])], omitted),
  );
  return applyEdits(
    text,
    [...edits, ...omissions].sort((a, b) => a.start - b.start),
  );
}

/** A field goes with the comma after it, or with the one before it if no later field stays. */
function omitFields(fields: JsonNode[], omitted: Set<JsonNode>): Edit[] {
  const lastKept = fields.findLastIndex((field) => !omitted.has(field));
  return fields.flatMap((field, at) => {
    if (!omitted.has(field)) return [];
    return at < lastKept
      ? { start: field.memberStart, end: fields[at + 1]?.memberStart ?? field.end, text: "" }
      : { start: fields[at - 1]?.end ?? field.memberStart, end: field.end, text: "" };
  });
}
