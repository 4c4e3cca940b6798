import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import type { Budget } from "../budget.ts";
import { ARRAY_KEYWORDS, checkUnevaluatedItems } from "./array-keywords.ts";
import { COMBINING_KEYWORDS } from "./combining-keywords.ts";
import { checkFields, checkUnevaluatedFields, OBJECT_KEYWORDS } from "./object-keywords.ts";
import { isResource, References } from "./references.ts";
import { checkType, VALUE_KEYWORDS } from "./value-keywords.ts";
import type { Mismatch, Place, Subschema, Violation } from "./violation.ts";

/** Checks one keyword. `argument` is the keyword's value in the schema, and may be malformed. */
export type Keyword = (visit: Visit, argument: unknown) => void;

/**
 * - `first` stops at the first violation.
 * - `all` finds every violation.
 * - `plain` is like `first`, but passes over what can be slow.
 */
type Mode = "first" | "all" | "plain";

const KEYWORDS = new Map<string, Keyword>(
  Object.entries({
    ...VALUE_KEYWORDS,
    ...OBJECT_KEYWORDS,
    ...ARRAY_KEYWORDS,
    ...COMBINING_KEYWORDS,
  }),
);
const SLOW_KEYWORDS = new Set(["pattern", "format", "uniqueItems", "contains", "not", "if"]);

/**
 * Evaluates a JSON Schema, from draft 4 to 2020-12, as the client sent it. The schema is neither
 * compiled nor copied, and every step is charged to a budget, which no library offers. A violation
 * is always certain: a part of the schema that cannot be read allows any value.
 */
export class Evaluator {
  readonly budget: Budget;
  readonly mode: Mode;
  readonly references: References;
  readonly #root: Subschema;

  constructor(schema: JsonObject, budget: Budget, mode: Mode) {
    this.budget = budget;
    this.mode = mode;
    this.references = new References(schema, budget);
    this.#root = { schema, resource: schema };
  }

  violationsOf(value: unknown, { schema, resource } = this.#root): Violation[] {
    return new Visit(this, schema, resource, value, { key: "" }).violations;
  }
}

/** One part of a schema applied to one value. Constructing a visit evaluates it. */
export class Visit {
  readonly evaluator: Evaluator;
  readonly schema: JsonObject;
  readonly resource: JsonObject;
  readonly value: unknown;
  readonly place: Place;
  readonly outer: Visit | undefined;
  readonly violations: Violation[] = [];
  /** The keys that some keyword has evaluated. They are kept only for `unevaluated…` keywords. */
  readonly evaluated: Set<string | number> | undefined;
  /** False if the value may have passed only because part of the schema could not be read. */
  isCertain = true;
  readonly #depth: number;

  constructor(
    evaluator: Evaluator,
    given: unknown,
    resource: JsonObject,
    value: unknown,
    place: Place,
    outer?: Visit,
  ) {
    const schema = isJsonObject(given) ? given : {};
    this.evaluator = evaluator;
    this.schema = schema;
    this.resource = isResource(schema) ? schema : resource;
    this.value = value;
    this.place = place;
    this.outer = outer;
    this.#depth = outer ? outer.#depth + 1 : 0;
    evaluator.budget.descend(this.#depth);

    const keepsKeys =
      (outer?.place === place && outer.evaluated) ||
      schema.unevaluatedProperties !== undefined ||
      schema.unevaluatedItems !== undefined;
    this.evaluated = keepsKeys ? new Set() : undefined;

    if (schema === given) this.#checkKeywords();
    else if (given === false) this.fail("no value is allowed here");
    else if (given !== true) this.isCertain = false;
  }

  get budget(): Budget {
    return this.evaluator.budget;
  }

  get passes(): boolean {
    return this.violations.length === 0;
  }

  /** Whether the rest of this visit can be skipped. */
  get isDone(): boolean {
    return this.violations.length > 0 && this.evaluator.mode !== "all";
  }

  /** Evaluates another schema against the same value. The result counts once it is included. */
  visitHere(schema: unknown, resource = this.resource): Visit {
    return new Visit(this.evaluator, schema, resource, this.value, this.place, this);
  }

  /** Evaluates a schema against a field or an item. The result counts once it is included. */
  visitChild(schema: unknown, key: string | number, value: unknown, isDeclared = false): Visit {
    const place = { parent: this.place, key, isDeclared };
    return new Visit(this.evaluator, schema, this.resource, value, place, this);
  }

  include(inner: Visit): void {
    this.budget.spend(inner.violations.length);
    for (const violation of inner.violations) this.violations.push(violation);
    if (!inner.isCertain) this.isCertain = false;

    if (!this.evaluated) return;
    const keys = inner.place === this.place ? (inner.evaluated ?? []) : [inner.place.key];
    for (const key of keys) {
      this.budget.spend(1);
      this.evaluated.add(key);
    }
  }

  fail(message: string): void {
    this.budget.spend(2);
    this.violations.push({ kind: "constraint", place: this.place, message });
  }

  mismatch(expected: Mismatch["expected"]): void {
    const { place, value, schema, resource } = this;
    this.violations.push({ kind: "mismatch", place, value, expected, schema, resource });
  }

  #checkKeywords(): void {
    const { schema, value, budget } = this;
    // OpenAPI's `nullable` is not part of JSON Schema, so readers differ on what it overrides.
    if (value === null && schema.nullable === true) {
      this.isCertain = false;
      return;
    }
    if (schema.type !== undefined) checkType(this, schema.type);
    if (!this.passes) return;

    if (isJsonObject(value)) checkFields(this, value);
    const names = Object.keys(schema);
    budget.spend(names.length);
    for (const name of names) {
      if (this.isDone) return;
      if (this.evaluator.mode === "plain" && SLOW_KEYWORDS.has(name)) this.isCertain = false;
      else KEYWORDS.get(name)?.(this, schema[name]);
    }

    if (this.evaluated && this.passes && this.isCertain) {
      if (isJsonObject(value)) checkUnevaluatedFields(this, value);
      if (Array.isArray(value)) checkUnevaluatedItems(this, value);
    }
  }
}
