import type { JsonObject } from "../../../base/json.ts";

/** Where a value lies in the checked JSON. The root has no parent. */
export interface Place {
  parent?: Place;
  key: string | number;
  /** Whether the value is a field that its object's schema lists under `properties`. */
  isDeclared?: boolean;
}

/** A part of a schema, with the enclosing schema that its references are relative to. */
export interface Subschema {
  schema: unknown;
  resource: JsonObject;
}

/** The value is not of the schema's `type`, or is none of its `enum` or `const` values. */
export interface Mismatch extends Subschema {
  kind: "mismatch";
  place: Place;
  value: unknown;
  expected: { types: unknown[] } | { values: unknown[] };
}

export type Violation =
  | Mismatch
  /** The value fits no branch of an `anyOf` or a `oneOf`. */
  | { kind: "union"; place: Place; branches: Violation[][] }
  | { kind: "constraint"; place: Place; message: string };

export function pathOf(place: Place): (string | number)[] {
  const path = [];
  for (let at = place; at.parent; at = at.parent) path.push(at.key);
  return path.reverse();
}
