import { isJsonObject, type JsonObject } from "../../../base/json.ts";

/** The fields of an object apart from the known ones, and from those that say nothing. */
export function otherFields(object: JsonObject, known: readonly string[]): JsonObject | undefined {
  const others = Object.entries(object).filter(
    ([name, value]) => !known.includes(name) && !isEmpty(value),
  );
  return others.length > 0 ? Object.fromEntries(others) : undefined;
}

/** The paths of the fields that `otherFields` finds, such as `messages[0].name`. */
export function otherPaths(object: JsonObject, known: readonly string[], path: string): string[] {
  return Object.keys(otherFields(object, known) ?? {}).map((name) => `${path}.${name}`);
}

function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return value === null || value === undefined || (isJsonObject(value) && isBare(value));
}

const isBare = (object: JsonObject) => Object.keys(object).length === 0;
