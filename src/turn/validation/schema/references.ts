import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { childOf } from "../../../protocol/json-schema/resolve.ts";
import type { Budget } from "../budget.ts";

const DATA_KEYWORDS = new Set(["const", "enum", "default", "examples"]);

/** A part of a schema, with the enclosing schema that its references are relative to. */
interface Target {
  schema: unknown;
  resource: JsonObject;
}

/** A schema with an `$id` is the base of the references inside it. */
export function resourceOf(schema: unknown, outer: JsonObject): JsonObject {
  const hasId = isJsonObject(schema) && typeof schema.$id === "string" && schema.$id[0] !== "#";
  return hasId ? schema : outer;
}

/**
 * Returns a function that finds the target of a `$ref` within one schema. The library's own
 * `dereference` changes the schema, and parses a URL for every reference.
 */
export function referenceFinder(root: JsonObject, budget: Budget) {
  let named: Map<string, Target | undefined> | undefined;

  return (reference: unknown, resource: JsonObject): Target | undefined => {
    if (typeof reference !== "string") return undefined;
    budget.spend(reference.length);
    const [id = "", fragment = ""] = reference.split("#", 2);
    const isAnchor = /^[^/]/.test(fragment);
    if (id || isAnchor) named ??= collectNames(root, budget);

    const base = id ? named?.get(id)?.resource : resource;
    if (!base) return undefined;
    if (isAnchor) {
      const anchored = named?.get(`#${fragment}`);
      return anchored?.resource === base ? anchored : undefined;
    }
    const steps = fragment.split("/").slice(1);
    return steps.reduce<Target>(descend, { schema: base, resource: base });
  };
}

function descend(parent: Target, step: string): Target {
  const schema = childOf(parent.schema, step);
  return { schema, resource: resourceOf(schema, parent.resource) };
}

/** The schemas by `$id` and by `#anchor`. A name that several schemas share has no target. */
function collectNames(root: JsonObject, budget: Budget) {
  const named = new Map<string, Target | undefined>();
  const queue = [{ schema: root as object, resource: root }];

  for (const target of queue) {
    for (const key of Object.keys(target.schema)) {
      budget.spend(2);
      const value: unknown = Reflect.get(target.schema, key);
      if (typeof value === "object" && value !== null && !DATA_KEYWORDS.has(key)) {
        queue.push({ schema: value, resource: resourceOf(value, target.resource) });
      } else if (typeof value === "string" && (key === "$id" || key === "$anchor")) {
        const name = key === "$id" ? value : `#${value}`;
        named.set(name, named.has(name) ? undefined : target);
      }
    }
  }
  return named;
}
