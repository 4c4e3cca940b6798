import type { JsonObject } from "../../../protocol/json.ts";
import { merge, propertiesOf, SchemaResolver, typeOfSchema } from "../json-schema.ts";

/** What a list of types would lose, were it rendered as it stands. */
const DETAILS = ["enum", "const", "properties", "items", "prefixItems"];

/** What is said about a value, and so stays outside of its variants. */
const NOTES = ["title", "description", "default", "examples"];

/**
 * Rewrites what the reference library would render as `any` in the terms that it knows, so that
 * the schemas that zod and Pydantic write keep their types. Everything else is left as it is.
 */
export function simplifySchema(root: JsonObject): JsonObject {
  const resolver = new SchemaResolver(root);

  function simplify(given: unknown, above: Set<unknown>, isProperty = false): JsonObject {
    // A schema that refers to one that it lies within is `any`, as it has no name to go by.
    const followed = new Set(above);
    const schema = resolver.flatten(given, followed);
    const within = (child: unknown, asProperty = false) => simplify(child, followed, asProperty);

    const [notes, rest] = partition(schema, NOTES);
    const { anyOf, oneOf, ...shared } = rest;
    const type = typeOfSchema(schema);
    if (Array.isArray(oneOf))
      return { ...schema, oneOf: oneOf.map((each) => variant(within(each))) };

    // Beside properties, a union only says which of them go together.
    if (Array.isArray(anyOf) && !schema.properties) {
      const variants = anyOf.map((each) =>
        within(merge([shared, resolver.flatten(each, followed)])),
      );
      return unite(variants, notes, isProperty);
    }
    if (Array.isArray(type) && DETAILS.some((key) => key in schema)) {
      const variants = [...new Set(type)].map((each) => within({ ...shared, type: each }));
      return unite(variants, notes, isProperty);
    }

    const simple: JsonObject = { ...schema, type };
    if ("const" in schema) simple.enum = [schema.const];
    if (type === "object") {
      const properties = propertiesOf(schema).map(([name, each]) => [name, within(each, true)]);
      simple.properties = Object.fromEntries(properties);
    }
    if (type === "array") {
      const tuple = schema.prefixItems ?? schema.items;
      if (tuple !== undefined)
        simple.items = within(Array.isArray(tuple) ? { anyOf: tuple } : tuple);
    }
    return simple;
  }

  return simplify(root, new Set([root]));
}

function unite(given: JsonObject[], notes: JsonObject, isProperty: boolean): JsonObject {
  const all = given.flatMap((each) => (Array.isArray(each.oneOf) ? each.oneOf : [each]));
  const distinct = [...new Map(all.map((each) => [JSON.stringify(each), each])).values()];
  const values = distinct.filter(({ type }) => type !== "null");
  const isNullable = values.length < distinct.length;

  const isOneEnum = values.every(
    (each) => each.type === "string" && Array.isArray(each.enum) && !each.description,
  );
  const [sole] =
    isOneEnum && values.length > 1
      ? [{ type: "string", enum: values.flatMap((each) => each.enum) }]
      : values.length === 1
        ? values
        : [];

  // The library honours `nullable` only on a property, and only if its type does not say "null".
  if (sole && !isNullable) return { ...sole, ...notes };
  if (sole && isProperty && !JSON.stringify(sole).includes("null")) {
    return { ...sole, ...notes, nullable: true };
  }
  return distinct.length > 0 ? { ...notes, oneOf: distinct.map(variant) } : notes;
}

/** The library knows `null` only in a list of types. */
function variant(schema: JsonObject): JsonObject {
  return schema.type === "null" ? { ...schema, type: ["null"] } : schema;
}

function partition(schema: JsonObject, keys: string[]): [JsonObject, JsonObject] {
  const entries = Object.entries(schema);
  return [
    Object.fromEntries(entries.filter(([key]) => keys.includes(key))),
    Object.fromEntries(entries.filter(([key]) => !keys.includes(key))),
  ];
}
