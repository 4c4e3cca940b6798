import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { checkFieldCount } from "../../../protocol/request-size.ts";

/** The options under which a request has objects whose unknown fields are kept. */
const HOLDERS = ["tools", "function", "stream_options"];

/** Refuses a body, before it is parsed, in which one of those objects has too many fields. */
export function checkFieldCounts(value: unknown, param = "body"): void {
  if (Array.isArray(value)) for (const each of value) checkFieldCounts(each, param);
  if (!isJsonObject(value)) return;

  checkFieldCount(value, param);
  for (const name of HOLDERS) if (value[name]) checkFieldCounts(value[name], name);
}

/** The fields of an object apart from the known ones, and from those that say nothing. */
export function otherFields(
  object: JsonObject,
  known: readonly string[],
  saysNothing = isEmpty,
): JsonObject | undefined {
  const others = Object.entries(object).filter(
    ([name, value]) => !known.includes(name) && !saysNothing(value),
  );
  return others.length > 0 ? Object.fromEntries(others) : undefined;
}

/** The paths of the fields that `otherFields` finds, such as `messages[0].name`. */
export function otherPaths(object: JsonObject, known: readonly string[], path: string): string[] {
  return Object.keys(otherFields(object, known) ?? {}).map((name) => `${path}.${name}`);
}

export const isUnset = (value: unknown) => value === null || value === undefined;

/** SDKs fill the messages that they send back with empty fields. */
function isEmpty(value: unknown): boolean {
  return isUnset(value) || (typeof value === "object" && Object.keys(value).length === 0);
}
