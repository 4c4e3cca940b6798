import { unescape as unescapeUri } from "node:querystring";
import { isJsonObject, type JsonObject } from "../../base/json.ts";

/**
 * References and unions can expand a small schema into a huge or an endless one. A schema may
 * always copy its own length. It may copy up to this factor of its length while the request's
 * budget of characters lasts. Past that, a reference allows any value.
 */
const MAX_GROWTH_FACTOR = 32;
const MAX_GROWTH = 250_000;

/** How deep `allOf`s may nest, and how many references may lead to one place. */
const MAX_DEPTH = 16;
const MAX_REFERENCES = 32;

/** The keywords that annotate a value. They are not copied into the variants of a union. */
export const NOTES = ["title", "description", "default", "examples", "nullable"];

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];
const UNION_KEYS = ["oneOf", "anyOf"];
const UNSHARED = [...NOTES, ...UNION_KEYS, "$defs", "definitions"];

interface Variant {
  schema: JsonObject;
  /** The schemas that references have led through on the way to this variant. */
  followed: Set<unknown>;
}

/** How many characters the schemas of one request may still grow by, all together. */
export interface GrowthBudget {
  left: number;
}

export const newGrowthBudget = (): GrowthBudget => ({ left: MAX_GROWTH });

/** Reads the parts of one JSON Schema through its `$ref`s and `allOf`s. */
export class SchemaResolver {
  readonly #root: JsonObject;
  readonly #budget: GrowthBudget;
  /** The length of the root as JSON, which is measured at the first copy. */
  #size: number | undefined;
  #copied = 0;
  #isFull = false;

  constructor(root: JsonObject, budget = newGrowthBudget()) {
    this.#root = root;
    this.#budget = budget;
  }

  /**
   * Merges a schema with those that it refers to, and leaves its children as they are. `followed`
   * gains each schema that was referred to, and one that it holds already is not followed.
   */
  flatten(schema: unknown, followed = new Set<unknown>(), depth = 0): JsonObject {
    if (!isJsonObject(schema) || depth > MAX_DEPTH) return {};
    if (schema.$ref === undefined && schema.allOf === undefined) return schema;

    const { $ref, allOf, ...own } = schema;
    const bases = [this.#follow($ref, followed), ...(Array.isArray(allOf) ? allOf : [])];
    return merge([...bases.map((base) => this.flatten(base, followed, depth + 1)), own]);
  }

  /** Expands a schema into its alternatives, none of which has a union or a list of types. */
  alternativesOf(schema: unknown, followed = new Set<unknown>()): JsonObject[] {
    const flat = this.flatten(schema, followed);
    const variants = this.variantsOf(flat, followed);
    const alternatives = variants
      ? variants.flatMap((variant) => this.alternativesOf(variant.schema, variant.followed))
      : typesIn(flat.type).map((type) => ({ ...flat, type }));
    return flat.nullable === true ? [...alternatives, { type: "null" }] : alternatives;
  }

  /** The variants of a flat schema's union, each merged with the keywords beside that union. */
  variantsOf(flat: JsonObject, above: Set<unknown>): Variant[] | undefined {
    const union = UNION_KEYS.map((key) => flat[key]).find(Array.isArray);
    if (!union) return undefined;

    const shared = omit(flat, UNSHARED);
    return union.map((variant) => {
      const followed = new Set(above);
      const own = this.flatten(variant, followed);
      return { schema: this.#mayCopy(shared) ? merge([shared, own]) : own, followed };
    });
  }

  /** The target of a schema that is only a reference. Any other schema is returned as it is. */
  definitionOf(schema: unknown): unknown {
    if (!isJsonObject(schema) || schema.$ref === undefined) return schema;
    const isBare = Object.keys(omit(schema, NOTES)).length === 1 && !schema.nullable;
    return isBare ? this.#find(schema.$ref) : schema;
  }

  #follow(reference: unknown, followed: Set<unknown>): unknown {
    const target = this.#find(reference);
    if (!isJsonObject(target) || followed.has(target)) return undefined;
    if (followed.size > MAX_REFERENCES || !this.#mayCopy(target)) return undefined;

    followed.add(target);
    return target;
  }

  #find(reference: unknown): unknown {
    if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
    return reference.split("/").slice(1).reduce<unknown>(childOf, this.#root);
  }

  #mayCopy(schema: JsonObject): boolean {
    if (this.#isFull) return false;
    this.#size ??= JSON.stringify(this.#root).length;

    const { length } = JSON.stringify(schema);
    this.#copied += length;
    const growth = Math.max(0, Math.min(length, this.#copied - this.#size));
    this.#isFull = growth > this.#budget.left || this.#copied > this.#size * MAX_GROWTH_FACTOR;
    if (!this.#isFull) this.#budget.left -= growth;
    return !this.#isFull;
  }
}

/** Takes one step of a JSON Pointer that is part of a URI. */
export function childOf(parent: unknown, step: string): unknown {
  if (typeof parent !== "object" || parent === null) return undefined;
  const key = unescapeUri(step).replaceAll("~1", "/").replaceAll("~0", "~");
  return Object.getOwnPropertyDescriptor(parent, key)?.value;
}

/** Merges schemas. A later keyword replaces an earlier one, but properties are combined. */
function merge(schemas: JsonObject[]): JsonObject {
  const merged = Object.fromEntries(schemas.flatMap((schema) => Object.entries(schema)));
  if (schemas.filter(({ properties }) => properties).length > 1) {
    merged.properties = Object.fromEntries(schemas.flatMap(propertiesOf));
  }
  if (schemas.filter(({ required }) => required).length > 1) {
    merged.required = schemas.flatMap((schema) => [...requiredOf(schema)]);
  }
  return merged;
}

export function omit(schema: JsonObject, keys: string[]): JsonObject {
  const rest = { ...schema };
  for (const key of keys) delete rest[key];
  return rest;
}

/** The distinct valid names in a list of types. A single type becomes a list of one. */
export function typesIn(type: unknown): unknown[] {
  return Array.isArray(type) ? [...new Set(type)].filter((name) => TYPES.includes(name)) : [type];
}

export function propertiesOf({ properties }: JsonObject): [string, unknown][] {
  return isJsonObject(properties) ? Object.entries(properties) : [];
}

export function requiredOf({ required }: JsonObject): Set<string> {
  return new Set(
    Array.isArray(required) ? required.filter((name) => typeof name === "string") : [],
  );
}

/** The type that a plain schema states, or else the one that its other keywords imply. */
export function typeOfSchema(schema: JsonObject): unknown {
  if (schema.type !== undefined) return schema.type;
  if (schema.properties) return "object";
  if (schema.items || schema.prefixItems) return "array";

  const values = "const" in schema ? [schema.const] : schema.enum;
  const types = Array.isArray(values) ? [...new Set(values.map(typeOfValue))] : [];
  return types.length > 1 ? types : types[0];
}

export function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : typeof value;
}
