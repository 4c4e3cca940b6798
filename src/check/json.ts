import { isJsonObject } from "../base/json.ts";

/** An object from the wire. Nothing about its fields is trusted. */
export type JsonObject = Readonly<Record<string, unknown>>;

/** Reads anything else as an empty object, so that the rule that misses a field reports it. */
export function objectOf(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {};
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}

export function isName(value: unknown): value is string {
  return typeof value === "string" && value !== "";
}

export function numberOf(value: unknown): number | undefined {
  return typeof value === "number" ? value : undefined;
}

/** Well above any real response, and well below what would overflow the stack in a comparison. */
export const MAX_DEPTH = 512;

export function fitsDepth(value: unknown, depth = MAX_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return true;

  return depth > 0 && Object.values(value).every((child) => fitsDepth(child, depth - 1));
}
