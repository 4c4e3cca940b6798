import { isJsonObject } from "../../../base/json.ts";

const TYPES = new Set<unknown>("object array string number integer boolean null".split(" "));

function table<Entry>(...rows: [keywords: string, entry: Entry][]): Map<string, Entry> {
  return new Map(rows.flatMap(([names, entry]) => names.split(" ").map((name) => [name, entry])));
}

export const isFilled = (list: unknown): list is unknown[] =>
  Array.isArray(list) && list.length > 0;
export const isNames = (list: unknown) =>
  Array.isArray(list) && list.every((name) => typeof name === "string");
const isNumber = (value: unknown) => typeof value === "number";

/** The keywords whose argument is data, each with a test of whether that data can be read. */
export const ASSERTIONS = table<(data: unknown) => boolean>(
  ["type", (type) => (isFilled(type) ? type : [type]).every((name) => TYPES.has(name))],
  ["const", () => true],
  ["enum", isFilled],
  ["required", isNames],
  ["dependentRequired", (map) => isJsonObject(map) && Object.values(map).every(isNames)],
  ["uniqueItems", (flag) => typeof flag === "boolean"],
  ["multipleOf", (divisor) => isNumber(divisor) && divisor > 0],
  ["minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength", isNumber],
  ["minItems maxItems minProperties maxProperties minContains maxContains", isNumber],
  ["$dynamicRef $recursiveRef", () => false],
);

/** The keywords whose argument holds schemas, and whether those apply to fields or items. */
export const APPLICATORS = table<{ holds: "one" | "list" | "map"; descends: boolean }>(
  ["not if then else", { holds: "one", descends: false }],
  ["allOf anyOf oneOf", { holds: "list", descends: false }],
  ["dependentSchemas dependencies", { holds: "map", descends: false }],
  ["items additionalItems unevaluatedItems contains", { holds: "one", descends: true }],
  ["additionalProperties unevaluatedProperties propertyNames", { holds: "one", descends: true }],
  ["prefixItems", { holds: "list", descends: true }],
  ["properties patternProperties", { holds: "map", descends: true }],
);

/** The time that these keywords take is not linear in the value. */
export const SLOW = new Set(["pattern", "patternProperties", "format", "uniqueItems"]);

/** A value can fail these only because parsing has rounded a large number. */
export const EXACT = new Set(["uniqueItems", "multipleOf", "exclusiveMinimum", "exclusiveMaximum"]);

/**
 * Validators differ on these, so a value that passes them proves nothing. Many ignore formats, and
 * the library has its own view of which fields count as evaluated.
 */
export const DISPUTED = new Set([
  "format",
  "dependencies",
  "unevaluatedItems",
  "unevaluatedProperties",
]);
