import { isJsonObject, type JsonObject } from "../base/json.ts";

/** Returns an empty object for any other value, so that a rule can report the missing field. */
export function objectOf(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}

export function isNonEmptyString(value: unknown): value is string {
  return typeof value === "string" && value !== "";
}

export function numberOf(value: unknown): number | undefined {
  return typeof value === "number" ? value : undefined;
}

/**
 * The deepest JSON nesting that is checked. It is well above that of any real response, and well
 * below what would overflow the stack in `findDifference`.
 */
export const MAX_DEPTH = 512;

export function fitsDepth(value: unknown, depth = MAX_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return true;

  return depth > 0 && Object.values(value).every((child) => fitsDepth(child, depth - 1));
}
