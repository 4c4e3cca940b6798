import { quote } from "../../../protocol/errors.ts";
import { typeOfValue } from "../../../protocol/json-schema/resolve.ts";
import { canonicalJson, mayBeRounded } from "./canonical-json.ts";
import type { Keyword, Visit } from "./evaluator.ts";
import { FORMATS } from "./formats.ts";
import { matchesPattern } from "./patterns.ts";

const TYPES = new Set<unknown>("object array string number integer boolean null".split(" "));

/** The keywords that constrain a value without applying another schema. */
export const VALUE_KEYWORDS: Record<string, Keyword> = {
  const: (visit, value) => checkMembership(visit, [value]),

  enum(visit, values) {
    if (Array.isArray(values) && values.length > 0) checkMembership(visit, values);
    else visit.isCertain = false;
  },

  // In draft 4, `exclusiveMinimum` and `exclusiveMaximum` are flags on these two.
  minimum: (visit, bound) => checkBound(visit, bound, 1, visit.schema.exclusiveMinimum === true),
  maximum: (visit, bound) => checkBound(visit, bound, -1, visit.schema.exclusiveMaximum === true),
  exclusiveMinimum: (visit, bound) => checkBound(visit, bound, 1, true),
  exclusiveMaximum: (visit, bound) => checkBound(visit, bound, -1, true),

  multipleOf(visit, divisor) {
    const { value } = visit;
    if (typeof value !== "number" || typeof divisor !== "number") return;
    if (divisor <= 0 || mayBeRounded(value)) visit.isCertain = false;
    else if (!isMultiple(value, divisor)) visit.fail(`expected a multiple of ${divisor}`);
  },

  minLength: countLimit("at least", "characters", countCharacters),
  maxLength: countLimit("at most", "characters", countCharacters),

  pattern(visit, pattern) {
    if (typeof visit.value !== "string" || typeof pattern !== "string") return;
    const matches = matchesPattern(pattern, visit.value, visit.budget);
    if (matches === undefined) visit.isCertain = false;
    else if (!matches) visit.fail(`expected a string that matches the pattern ${quote(pattern)}`);
  },

  format(visit, name) {
    if (typeof visit.value !== "string" || typeof name !== "string") return;
    const fits = FORMATS.get(name);
    // Many validators ignore formats, so a format that fits does not make a `not` fail.
    visit.isCertain = false;
    if (!fits) return;
    visit.budget.spend(20 + visit.value.length);
    if (!fits(visit.value)) visit.fail(`expected a string in the format ${quote(name)}`);
  },
};

export function checkType(visit: Visit, type: unknown): void {
  const { value } = visit;
  const actual = typeOfValue(value);
  if (type === actual) return;

  const types: unknown[] = Array.isArray(type) ? type : [type];
  visit.budget.spend(types.length);
  const isInteger = typeof value === "number" && (Number.isInteger(value) || mayBeRounded(value));
  if (types.includes(actual) || (isInteger && types.includes("integer"))) return;

  if (types.length > 0 && types.every((name) => TYPES.has(name))) visit.mismatch({ types });
  else visit.isCertain = false;
}

/** Makes a keyword that limits a count. `count` returns undefined for a value of another type. */
export function countLimit(
  side: "at least" | "at most",
  unit: string,
  count: (visit: Visit, limit: number) => number | undefined,
): Keyword {
  return (visit, limit) => {
    if (typeof limit !== "number") return;
    const actual = count(visit, limit);
    if (actual !== undefined && (side === "at least" ? actual < limit : actual > limit)) {
      visit.fail(`expected ${side} ${limit} ${unit}`);
    }
  };
}

/** Counts code points, but only if the length in UTF-16 leaves the comparison with `limit` open. */
function countCharacters({ value, budget }: Visit, limit: number): number | undefined {
  if (typeof value !== "string") return undefined;
  if (value.length < limit || value.length > 2 * limit) return value.length;

  budget.spend(value.length >> 4);
  let count = 0;
  for (let at = 0; at < value.length; count++) at += (value.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
  return count;
}

function checkMembership(visit: Visit, values: unknown[]): void {
  const { value, budget } = visit;
  if (typeof value === "object" && value !== null) {
    const { text } = canonicalJson(value, budget);
    if (values.some((each) => canonicalJson(each, budget).text === text)) return;
  } else {
    const length = typeof value === "string" ? value.length : 0;
    budget.spend(Math.ceil((values.length * (64 + length)) / 256));
    if (values.includes(value)) return;
  }
  visit.mismatch({ values });
}

/** `sign` is 1 for a lower bound and -1 for an upper one. */
function checkBound(visit: Visit, bound: unknown, sign: 1 | -1, isExclusive: boolean): void {
  const { value } = visit;
  if (typeof value !== "number" || typeof bound !== "number") return;

  if (value === bound && mayBeRounded(value)) {
    visit.isCertain = false;
  } else if (sign * value < sign * bound || (isExclusive && value === bound)) {
    const [inclusive, exclusive] = sign > 0 ? ["at least", "more than"] : ["at most", "less than"];
    visit.fail(`expected ${isExclusive ? exclusive : inclusive} ${bound}, but got ${value}`);
  }
}

/** Decimal fractions are not exact in binary, so 0.3 divided by 0.1 is only nearly 3. */
function isMultiple(value: number, divisor: number): boolean {
  if (Number.isInteger(divisor)) return value % divisor === 0;
  const quotient = Math.abs(value / divisor);
  return !(Math.abs(quotient - Math.round(quotient)) > 4 * Number.EPSILON * quotient);
}
