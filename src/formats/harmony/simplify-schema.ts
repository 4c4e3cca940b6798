import { isJsonObject, type JsonObject } from "../../base/json.ts";
import {
  type GrowthBudget,
  NOTES,
  omit,
  propertiesOf,
  SchemaResolver,
  typeOfSchema,
  typesIn,
} from "../../protocol/json-schema/resolve.ts";
import { renderType } from "./render-type.ts";

/** The keywords that the reference library ignores when `type` is a list. */
const DETAILS = ["enum", "const", "properties", "items", "prefixItems"];

/** Anything nested deeper is rendered as `any`, because each level indents all that it contains. */
const MAX_NESTING = 64;

interface SchemaContext {
  resolver: SchemaResolver;
  deduplicator: Deduplicator;
  /**
   * The definitions that enclose this schema. A reference to one of them is recursive, and becomes
   * `any` because Harmony's types have no names.
   */
  within: Set<unknown>;
  depth: number;
  isProperty?: boolean;
}

/**
 * Rewrites the keywords that the reference library would render as `any` into ones that it knows,
 * so that schemas from zod and Pydantic keep their types. Everything else is left as it is.
 */
export function simplifySchema(root: JsonObject, budget: GrowthBudget): JsonObject {
  const resolver = new SchemaResolver(root, budget);
  return simplify(root, {
    resolver,
    deduplicator: new Deduplicator(),
    within: new Set([root]),
    depth: 0,
  });
}

function simplify(given: unknown, context: SchemaContext): JsonObject {
  const { resolver, deduplicator, within: above, depth } = context;
  if (depth > MAX_NESTING) return {};

  const within = new Set(above);
  const schema = resolver.flatten(given, within);
  const inside: SchemaContext = { resolver, deduplicator, within, depth: depth + 1 };

  const variants = resolver.variantsOf(schema, within);
  // Variants that add no properties only restrict which ones go together, and are dropped.
  const addsNoProperties = variants?.every((each) => each.schema.properties === schema.properties);
  if (variants && !(schema.properties && addsNoProperties)) {
    const simple = variants.map((each) =>
      simplify(each.schema, { ...inside, within: each.followed }),
    );
    if (Array.isArray(schema.oneOf)) return { ...schema, oneOf: simple };
    return unite(simple, notesOf(schema), context);
  }

  const plain = omit(schema, ["anyOf", "oneOf"]);
  const type = typeOfSchema(plain);
  if (Array.isArray(type) && DETAILS.some((key) => key in plain)) {
    const shared = omit(plain, NOTES);
    const simple = typesIn(type).map((each) => simplifyPlain(shared, each, inside));
    return unite(simple, notesOf(schema), context);
  }
  return simplifyPlain(plain, type, inside);
}

function simplifyPlain(schema: JsonObject, type: unknown, inside: SchemaContext): JsonObject {
  // The library knows `null` only in a list of types.
  const simple: JsonObject = { ...schema, type: type === "null" ? [type] : type };
  if ("const" in schema) simple.enum = [schema.const];

  if (type === "object") {
    const context = { ...inside, isProperty: true };
    const properties = propertiesOf(schema).map(([name, each]) => [name, simplify(each, context)]);
    simple.properties = Object.fromEntries(properties);
  }

  const items = schema.prefixItems ?? schema.items;
  if (type === "array" && items !== undefined) {
    simple.items = simplify(Array.isArray(items) ? { anyOf: items } : items, inside);
  }
  return simple;
}

/** Returns the shortest schema that the library renders as the union of the variants. */
function unite(
  variants: JsonObject[],
  notes: JsonObject,
  { deduplicator, isProperty }: SchemaContext,
): JsonObject {
  const flat = variants.flatMap((each) => (Array.isArray(each.oneOf) ? each.oneOf : each));
  // Most unions are of one type and null. Those are distinct without a deep comparison.
  const isOptional = flat.length === 2 && flat.filter(isNull).length === 1;
  const all = isOptional ? flat : deduplicator.distinct(flat);
  const values = all.filter((each) => !isNull(each));
  const sole = soleOf(values);
  if (all.length === 0) return notes;
  if (sole && values.length === all.length) return { ...sole, ...notes };

  // The library honours `nullable` only on a property, and only if its type does not say "null".
  if (sole && isProperty && !holdsNull(sole) && !renderType(sole).includes("null")) {
    return { ...sole, ...notes, nullable: true };
  }
  return { ...notes, oneOf: all };
}

/** Merges the schemas into one, if there is only one or all are enums of strings. */
function soleOf(schemas: JsonObject[]): JsonObject | undefined {
  if (schemas.length <= 1) return schemas[0];

  const areLists = schemas.every(
    (each) => each.type === "string" && Array.isArray(each.enum) && !each.description,
  );
  if (!areLists) return undefined;
  return { type: "string", enum: [...new Set(schemas.flatMap((each) => each.enum))] };
}

/**
 * Whether `unite` has left a null anywhere inside a schema. This check spares each level of nesting
 * from rendering all the levels below it again.
 */
function holdsNull(schema: unknown): boolean {
  if (!isJsonObject(schema)) return false;
  const { oneOf, type, items } = schema;
  if (Array.isArray(oneOf)) return oneOf.some(isNull) || oneOf.some(holdsNull);
  if (type === "array") return holdsNull(items);

  const isNullable = (each: unknown) => isJsonObject(each) && each.nullable === true && !each.oneOf;
  return (
    type === "object" &&
    propertiesOf(schema).some(([, each]) => isNullable(each) || holdsNull(each))
  );
}

function isNull({ type }: JsonObject): boolean {
  return Array.isArray(type) && type.length === 1 && type[0] === "null";
}

function notesOf(schema: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(schema).filter(([key]) => NOTES.includes(key)));
}

/**
 * Removes duplicates from lists of JSON values. Structurally equal values get the same number, and
 * each object is traversed only once, however many lists it is nested in.
 */
class Deduplicator {
  readonly #byObject = new WeakMap<object, number>();
  readonly #bySerialization = new Map<string, number>();

  distinct<Value extends object>(values: Value[]): Value[] {
    return [...new Map(values.map((each) => [this.#numberOf(each), each])).values()];
  }

  #numberOf(value: object): number {
    const known = this.#byObject.get(value);
    if (known !== undefined) return known;

    const members = Object.entries(value).map(([key, each]) => [
      key,
      typeof each === "object" && each !== null ? [this.#numberOf(each)] : each,
    ]);
    const serialized = JSON.stringify([Array.isArray(value), members]);
    const number = this.#bySerialization.get(serialized) ?? this.#bySerialization.size;
    this.#bySerialization.set(serialized, number);
    this.#byObject.set(value, number);
    return number;
  }
}
