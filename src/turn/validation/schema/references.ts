import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { childOf } from "../../../protocol/json-schema/resolve.ts";
import type { Budget } from "../budget.ts";
import type { Place, Subschema } from "./violation.ts";

const DATA_KEYWORDS = new Set(["const", "enum", "default", "examples"]);

/** Whether a schema has an `$id` that makes it the base of the references inside it. */
export function isResource(schema: unknown): schema is JsonObject {
  return isJsonObject(schema) && typeof schema.$id === "string" && !schema.$id.startsWith("#");
}

/** Finds the targets of `$ref`s within one schema. Nothing is ever fetched. */
export class References {
  readonly #root: JsonObject;
  readonly #budget: Budget;
  /** The schemas by `$id` and by `#anchor`. A name that several schemas share has no target. */
  #named: Map<string, Subschema | undefined> | undefined;
  #followed: WeakMap<Place, Set<unknown>> | undefined;

  constructor(root: JsonObject, budget: Budget) {
    this.#root = root;
    this.#budget = budget;
  }

  find(reference: string, resource: JsonObject): Subschema | undefined {
    this.#budget.spend(2 + (reference.length >> 2));
    const [id = "", fragment = ""] = reference.split("#", 2);
    const base = id === "" ? resource : this.#findNamed(id)?.resource;
    if (!base) return undefined;

    if (fragment === "" || fragment.startsWith("/")) return followPointer(base, fragment);
    const anchored = this.#findNamed(`#${fragment}`);
    return anchored?.resource === base ? anchored : undefined;
  }

  /** Notes that a reference leads to `target` at `place`. Returns whether one did so before. */
  isRepeated(target: unknown, place: Place): boolean {
    this.#followed ??= new WeakMap();
    const targets = this.#followed.get(place) ?? new Set();
    if (targets.has(target)) return true;
    this.#followed.set(place, targets.add(target));
    return false;
  }

  #findNamed(name: string): Subschema | undefined {
    this.#named ??= this.#collectNames();
    return this.#named.get(name);
  }

  #collectNames(): Map<string, Subschema | undefined> {
    const named = new Map<string, Subschema | undefined>();
    const queue = [{ schema: this.#root as object, resource: this.#root }];

    for (const { schema, resource: outer } of queue) {
      const resource = isResource(schema) ? schema : outer;
      const keys = Object.keys(schema);
      this.#budget.spend(2 * keys.length);

      for (const key of keys) {
        const value: unknown = Reflect.get(schema, key);
        if (typeof value === "object" && value !== null && !DATA_KEYWORDS.has(key)) {
          queue.push({ schema: value, resource });
        } else if (typeof value === "string" && (key === "$id" || key === "$anchor")) {
          this.#budget.spendOnText(value);
          const name = key === "$id" ? value : `#${value}`;
          named.set(name, named.has(name) ? undefined : { schema, resource });
        }
      }
    }
    return named;
  }
}

function followPointer(base: JsonObject, pointer: string): Subschema | undefined {
  let schema: unknown = base;
  let resource = base;
  for (const step of pointer.split("/").slice(1)) {
    schema = childOf(schema, step);
    if (schema === undefined) return undefined;
    if (isResource(schema)) resource = schema;
  }
  return { schema, resource };
}
