import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { loosenSchema } from "../../../protocol/json-schema/loosen.ts";
import { omit, SchemaResolver } from "../../../protocol/json-schema/resolve.ts";

const UNIONS = ["anyOf", "oneOf"];
const TYPE_KEYS = ["type", "enum", "const", "$ref", "anyOf"];

/**
 * Returns a schema that Anthropic can enforce, or undefined if there is none. Every object must be
 * closed there and every value typed, so a map or an untyped value cannot be expressed.
 */
export function enforceableSchema(given: JsonObject): JsonObject | undefined {
  let isEnforceable = true;

  function close(schema: unknown): JsonObject {
    const closed = isJsonObject(schema) ? { ...schema } : {};
    isEnforceable &&= TYPE_KEYS.some((key) => key in closed);

    for (const key of ["properties", "$defs", "definitions"]) {
      const children = closed[key];
      if (!isJsonObject(children)) continue;
      const pairs = Object.entries(children).map(([name, child]) => [name, close(child)]);
      closed[key] = Object.fromEntries(pairs);
    }
    if (closed.items) closed.items = close(closed.items);
    if (Array.isArray(closed.anyOf)) closed.anyOf = closed.anyOf.map(close);
    if (![closed.type].flat().includes("object")) return closed;

    const { properties = {}, additionalProperties: others } = closed;
    const hasProperties = Object.keys(Object(properties)).length > 0;
    isEnforceable &&= others === false || (others === undefined && hasProperties);
    return { ...closed, properties, additionalProperties: false };
  }

  const result = close(loosenSchema(given, "plain"));
  return isEnforceable ? result : undefined;
}

/**
 * Returns a tool's schema with an object at its root, and no union there, as Anthropic demands. The
 * object has the properties of all the variants, and the pipeline still validates the original.
 */
export function withObjectRoot(schema: JsonObject): JsonObject {
  const resolver = new SchemaResolver(schema);
  const flat = resolver.flatten(schema);
  const variants = resolver.variantsOf(flat, new Set())?.map((each) => each.schema.properties);
  if (!variants) return flat.type === "object" ? flat : { ...flat, type: "object" };

  const choices = new Map<string, Map<string, unknown>>();
  for (const [name, property] of variants.filter(isJsonObject).flatMap(Object.entries)) {
    choices.set(name, (choices.get(name) ?? new Map()).set(JSON.stringify(property), property));
  }
  const properties = [...choices].map(([name, each]) => {
    const anyOf = [...each.values()];
    return [name, anyOf.length === 1 ? anyOf[0] : { anyOf }];
  });
  return { ...omit(flat, UNIONS), type: "object", properties: Object.fromEntries(properties) };
}
