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
import { Shapes } from "./shapes.ts";

/** What a list of types would lose, were it rendered as it stands. */
const DETAILS = ["enum", "const", "properties", "items", "prefixItems"];

/** Each level indents all that it holds. What lies deeper is `any`. */
const MAX_NESTING = 64;

interface Place {
  resolver: SchemaResolver;
  shapes: Shapes;
  /** The definitions that it lies within. A reference to one is `any`, as types have no names. */
  within: Set<unknown>;
  depth: number;
  isProperty?: boolean;
}

/**
 * Rewrites what the reference library would render as `any` in the terms that it knows, so that
 * the schemas that zod and Pydantic write keep their types. Everything else is left as it is.
 */
export function simplifySchema(root: JsonObject, budget: GrowthBudget): JsonObject {
  const resolver = new SchemaResolver(root, budget);
  return simplify(root, { resolver, shapes: new Shapes(), within: new Set([root]), depth: 0 });
}

function simplify(given: unknown, place: Place): JsonObject {
  const { resolver, shapes, within: above, depth } = place;
  if (depth > MAX_NESTING) return {};

  const within = new Set(above);
  const schema = resolver.flatten(given, within);
  const inside: Place = { resolver, shapes, within, depth: depth + 1 };

  const variants = resolver.variantsOf(schema, within);
  // Variants that add no properties only say which of them go together.
  const saysNothingNew = variants?.every((each) => each.schema.properties === schema.properties);
  if (variants && !(schema.properties && saysNothingNew)) {
    const simple = variants.map((each) =>
      simplify(each.schema, { ...inside, within: each.followed }),
    );
    if (Array.isArray(schema.oneOf)) return { ...schema, oneOf: simple };
    return unite(simple, notesOf(schema), place);
  }

  const plain = omit(schema, ["anyOf", "oneOf"]);
  const type = typeOfSchema(plain);
  if (Array.isArray(type) && DETAILS.some((key) => key in plain)) {
    const shared = omit(plain, NOTES);
    const simple = typesIn(type).map((each) => simplifyPlain(shared, each, inside));
    return unite(simple, notesOf(schema), place);
  }
  return simplifyPlain(plain, type, inside);
}

function simplifyPlain(schema: JsonObject, type: unknown, inside: Place): JsonObject {
  // The library knows `null` only in a list of types.
  const simple: JsonObject = { ...schema, type: type === "null" ? [type] : type };
  if ("const" in schema) simple.enum = [schema.const];

  if (type === "object") {
    const place = { ...inside, isProperty: true };
    const properties = propertiesOf(schema).map(([name, each]) => [name, simplify(each, place)]);
    simple.properties = Object.fromEntries(properties);
  }

  const items = schema.prefixItems ?? schema.items;
  if (type === "array" && items !== undefined) {
    simple.items = simplify(Array.isArray(items) ? { anyOf: items } : items, inside);
  }
  return simple;
}

/** The shortest way to tell the library that a value fits one of these. */
function unite(
  variants: JsonObject[],
  notes: JsonObject,
  { shapes, isProperty }: Place,
): JsonObject {
  const flat = variants.flatMap((each) => (Array.isArray(each.oneOf) ? each.oneOf : each));
  // Most unions are of a value and null, which can be told apart at a glance.
  const isOptional = flat.length === 2 && flat.filter(isNull).length === 1;
  const all = isOptional ? flat : shapes.distinct(flat);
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

/** One schema that stands for all of these, if there is one. Lists of strings add up. */
function soleOf(schemas: JsonObject[]): JsonObject | undefined {
  if (schemas.length <= 1) return schemas[0];

  const areLists = schemas.every(
    (each) => each.type === "string" && Array.isArray(each.enum) && !each.description,
  );
  if (!areLists) return undefined;
  return { type: "string", enum: [...new Set(schemas.flatMap((each) => each.enum))] };
}

/** Finds a null that `unite` has left further in, so that no level renders all below it again. */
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
