import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { ApiError } from "../../../protocol/errors.ts";

/** Fields that are passed on get copied several times, so an object may have only so many. */
const MAX_FIELDS = 256;

/** The fields under which a request has the objects whose unknown fields are kept. */
const HOLDERS = [
  ...["messages", "content", "image_url", "file", "tool_calls"],
  ...["tools", "function", "stream_options"],
];

/** Refuses a body, before it is parsed, in which one of those objects has too many fields. */
export function checkFieldCounts(value: unknown, param = "body"): void {
  if (Array.isArray(value)) for (const each of value) checkFieldCounts(each, param);
  if (!isJsonObject(value)) return;

  if (Object.keys(value).length > MAX_FIELDS) {
    const message = `An object in '${param}' has more than ${MAX_FIELDS} fields. Send fewer.`;
    throw new ApiError("limitExceeded", message, { param });
  }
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
