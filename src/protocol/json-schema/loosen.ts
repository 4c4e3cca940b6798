import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { omit, SchemaResolver } from "./resolve.ts";

/**
 * - `portable` leaves out only what breaks the grammar converter of llama.cpp and Ollama.
 * - `plain` keeps only the keywords that every converter reads.
 */
export type Looseness = "portable" | "plain";

const STRUCTURE = ["type", "properties", "required", "additionalProperties", "items", "anyOf"];
const PLAIN_KEYWORDS = new Set([...STRUCTURE, "enum", "const", "$ref", "description", "title"]);

/** These keywords do not constrain a value, so the model need not be told when they are dropped. */
const META_KEYWORDS = /^(\$|definitions$)/;

/** llama.cpp writes out each repetition in its grammar, and gives up at about 2,000. */
const MAX_REPETITIONS = 1000;
const MAX_NOTE_LENGTH = 500;

const COUNTS = [
  ["minLength", "maxLength"],
  ["minItems", "maxItems"],
] as const;
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];

/**
 * In llama.cpp's grammars, escapes do not compile, and `.` and `[^x]` run past the closing quote.
 * Any `(?` ends Ollama's process.
 */
const PORTABLE_PATTERN = /^\^(?!.*(\(\?|\[\^|\d{4}))[^\\.]*\$$/s;

/** A reference that leads to a whole definition by a name that needs no escapes. */
const SIMPLE_REFERENCE = /^#\/(\$defs|definitions)\/[\w.-]+$/;

/**
 * Returns a schema that allows all that the given one does, and that an engine can read. What it
 * leaves out is added to the description, so that the model still hears of it.
 */
export function loosenSchema(root: JsonObject, looseness: Looseness, isFormat = false): JsonObject {
  const resolver = new SchemaResolver(root);
  const copies = new Map<unknown, string>();
  let copyBudget: number | undefined;

  /**
   * Any other reference is pointed at a copy of its target. One without a target allows anything.
   */
  function referenceTo(reference: unknown): string | undefined {
    const target = resolver.definitionOf({ $ref: reference });
    if (target === undefined) return undefined;
    if (SIMPLE_REFERENCE.test(`${reference}`)) return `${reference}`;

    if (!copies.has(target)) {
      copyBudget ??= 2 * JSON.stringify(root).length;
      if (copyBudget < 0) return undefined;
      copyBudget -= JSON.stringify(target).length;
      copies.set(target, `callsign_${copies.size}`);
    }
    return `#/$defs/${copies.get(target)}`;
  }

  /** What needs no change keeps its identity, so that no level has to compare all below it. */
  function loosen(given: unknown): JsonObject {
    if (!isJsonObject(given)) return {};
    const schema = looseness === "plain" ? withPlainUnions(given) : given;
    const dropped = Object.keys(schema).filter((key) => !isKept(schema, key, looseness));
    const result = omit(schema, [...dropped, "$defs", "definitions"]);

    if ("$ref" in result) result.$ref = referenceTo(result.$ref);
    if (isJsonObject(result.properties)) result.properties = loosenEach(result.properties);
    for (const key of ["items", "prefixItems", "anyOf", "oneOf", "allOf"]) {
      const child = result[key];
      if (child !== undefined)
        result[key] = Array.isArray(child) ? loosenList(child) : loosen(child);
    }
    if (isJsonObject(result.additionalProperties)) {
      result.additionalProperties = loosen(result.additionalProperties);
    }
    // A value may fit several members of a `oneOf` once they are looser.
    if (result.oneOf !== schema.oneOf && result.oneOf) {
      result.anyOf ??= result.oneOf;
      delete result.oneOf;
    }

    // Ollama refuses a part of a format that has keywords, but none that gives it a type.
    const loose = isFormat && !givesType(result) ? {} : withNote(result, schema, dropped);
    return hasSameFields(loose, given) ? given : loose;
  }

  function loosenEach(schemas: JsonObject): JsonObject {
    const fields = Object.keys(schemas).map((name) => [name, loosen(schemas[name])] as const);
    const isSame = fields.every(([name, loose]) => loose === schemas[name]);
    return isSame ? schemas : Object.fromEntries(fields);
  }

  function loosenList(schemas: unknown[]): unknown[] {
    const list = schemas.map(loosen);
    return list.every((loose, at) => loose === schemas[at]) ? schemas : list;
  }

  const result = { ...loosen(root) };
  if (isJsonObject(root.definitions)) result.definitions = loosenEach(root.definitions);
  const definitions = isJsonObject(root.$defs) ? { ...loosenEach(root.$defs) } : {};
  // A copy may hold references of its own, and a Map's iterator goes on to the entries that they add.
  for (const [target, name] of copies) definitions[name] = loosen(target);
  if (Object.keys(definitions).length > 0) result.$defs = definitions;
  return result;
}

function hasSameFields(a: JsonObject, b: JsonObject): boolean {
  const names = Object.keys(a);
  return names.length === Object.keys(b).length && names.every((name) => a[name] === b[name]);
}

function isKept(schema: JsonObject, key: string, looseness: Looseness): boolean {
  if (key === "type" || key === "description") return true;
  const value = schema[key];
  if (key === "enum") return Array.isArray(value) && value.length > 0;
  if (key === "required" && !Array.isArray(value)) return false;
  // Converters mistake a property named `$ref` for a reference, so the object is left open.
  if (/^(properties|required|additionalProperties)$/.test(key)) {
    if (isJsonObject(schema.properties) && "$ref" in schema.properties) return false;
  }

  if (looseness === "plain") {
    // These two would forbid what the keywords that are left out had allowed.
    if (key === "additionalProperties") return !schema.patternProperties;
    if (key === "items") return !schema.prefixItems && !Array.isArray(value);
    return PLAIN_KEYWORDS.has(key);
  }

  if (key === "pattern") {
    return typeof value === "string" && PORTABLE_PATTERN.test(value.replaceAll("[.]", "x"));
  }
  if (BOUNDS.includes(key)) {
    return typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  }
  const pair = COUNTS.find((names) => names.some((name) => name === key));
  if (!pair) return true;
  // With a minimum above its maximum, llama.cpp allocates memory without end.
  const [least = 0, most = least] = pair.map((name) => schema[name]);
  if (typeof least !== "number" || typeof most !== "number") return false;
  return Number(value) <= MAX_REPETITIONS && least <= most;
}

/** `oneOf`, and the `allOf` of one member that generators wrap around a reference, become `anyOf`. */
function withPlainUnions(schema: JsonObject): JsonObject {
  const { oneOf, allOf } = schema;
  if (schema.anyOf) return schema;
  if (oneOf) return { ...omit(schema, ["oneOf"]), anyOf: oneOf };
  const isWrapper = Array.isArray(allOf) && allOf.length === 1;
  return isWrapper ? { ...omit(schema, ["allOf"]), anyOf: allOf } : schema;
}

function givesType(schema: JsonObject): boolean {
  const keys = ["type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf", "properties", "items"];
  return keys.some((key) => schema[key] !== undefined);
}

function withNote(result: JsonObject, schema: JsonObject, dropped: string[]): JsonObject {
  const constraints = dropped.filter((key) => !META_KEYWORDS.test(key));
  if (constraints.length === 0) return result;

  const note = JSON.stringify(Object.fromEntries(constraints.map((key) => [key, schema[key]])));
  if (note.length > MAX_NOTE_LENGTH) return result;
  const given = typeof result.description === "string" ? result.description : "";
  const description = `${given} Also: ${note}`.trimStart();
  return { ...result, description };
}
