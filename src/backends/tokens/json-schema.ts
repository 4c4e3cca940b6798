import { unescape as unescapeUri } from "node:querystring";
import { isJsonObject, type JsonObject } from "../../protocol/json.ts";

/** References can make a small schema stand for an endless one. Past these, it allows anything. */
const MAX_DEPTH = 16;
const MAX_REFERENCES = 2000;

const UNION_KEYS = ["anyOf", "oneOf"];

/** Reads the parts of one JSON Schema through its `$ref`s and `allOf`s. */
export class SchemaResolver {
  readonly #root: JsonObject;
  #references = 0;

  constructor(root: JsonObject) {
    this.#root = root;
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

  /** The plain schemas of which a value must fit one. None has a union or a list of types. */
  alternativesOf(schema: unknown, followed = new Set<unknown>()): JsonObject[] {
    const flat = this.flatten(schema, followed);
    if (followed.size > MAX_DEPTH) return [{}];

    const key = UNION_KEYS.find((each) => Array.isArray(flat[each]));
    const { anyOf: _anyOf, oneOf: _oneOf, nullable, ...shared } = flat;
    const variants = key && flat[key];
    const alternatives = Array.isArray(variants)
      ? variants
          .flatMap((variant) => this.alternativesOf(variant, new Set(followed)))
          .map((alternative) => merge([shared, alternative]))
      : [...new Set([shared.type].flat())].map((type) => ({ ...shared, type }));
    return nullable === true ? [...alternatives, { type: "null" }] : alternatives;
  }

  #follow(reference: unknown, followed: Set<unknown>): unknown {
    if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
    if (++this.#references > MAX_REFERENCES) return undefined;

    const target = reference.split("/").slice(1).reduce<unknown>(childOf, this.#root);
    if (followed.has(target)) return undefined;
    followed.add(target);
    return target;
  }
}

function childOf(parent: unknown, step: string): unknown {
  if (typeof parent !== "object" || parent === null) return undefined;
  const key = unescapeUri(step).replaceAll("~1", "/").replaceAll("~0", "~");
  return Object.getOwnPropertyDescriptor(parent, key)?.value;
}

/** The later schemas win, but properties add up. */
export function merge(schemas: JsonObject[]): JsonObject {
  const merged = Object.fromEntries(schemas.flatMap((schema) => Object.entries(schema)));
  if (schemas.filter(({ properties }) => properties).length > 1) {
    merged.properties = Object.fromEntries(schemas.flatMap(propertiesOf));
  }
  if (schemas.filter(({ required }) => required).length > 1) {
    merged.required = schemas.flatMap((schema) => [...requiredOf(schema)]);
  }
  return merged;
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
