import { isJsonObject } from "../../../base/json.ts";
import type { Budget } from "../budget.ts";

/** Whether parsing may have rounded the number, so that it no longer says what its text did. */
export const mayBeRounded = (value: number) => Math.abs(value) > Number.MAX_SAFE_INTEGER;

/**
 * Writes a value so that equal values have equal texts, whatever the order of their keys. Unless
 * the text is exact, different values may share it.
 */
export function canonicalJson(root: unknown, budget: Budget): { text: string; isExact: boolean } {
  let text = "";
  let isExact = true;

  function write(value: unknown, depth: number): void {
    budget.descend(depth);
    if (Array.isArray(value)) {
      text += "[";
      for (const item of value) write(item, depth + 1);
      text += "]";
    } else if (isJsonObject(value)) {
      const keys = Object.keys(value);
      budget.spend(4 * keys.length);
      text += "{";
      for (const key of keys.sort()) {
        write(key, depth);
        write(value[key], depth + 1);
      }
      text += "}";
    } else if (typeof value === "string") {
      budget.spendOnText(value);
      text += `"${value.length}:${value}`;
    } else {
      if (typeof value === "number" && mayBeRounded(value)) isExact = false;
      text += `${value},`;
    }
  }

  write(root, 0);
  return { text, isExact };
}
