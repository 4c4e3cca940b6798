import { isJsonObject } from "../../base/json.ts";

const ESCAPES = new Map([
  ["\\", "\\\\"],
  ["\n", "\\n"],
  ["\r", "\\r"],
  ["\t", "\\t"],
]);

/**
 * Does what Python's `str` does, to a value as the Jinja library holds it: an object with its `type`
 * and its `value`, which for a list or a dictionary holds further such objects.
 */
export function pythonStr(boxed: unknown): string {
  if (!isJsonObject(boxed) || boxed.type === "UndefinedValue") return "";
  return typeof boxed.value === "string" ? boxed.value : repr(boxed);
}

function repr(boxed: unknown): string {
  const value = isJsonObject(boxed) ? boxed.value : undefined;
  if (value === undefined) return "None";
  if (typeof value === "string") return reprOfString(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(repr).join(", ")}]`;
  if (!(value instanceof Map)) return String(boxed);

  const entries = [...value].map(([key, member]) => `${reprOfString(key)}: ${repr(member)}`);
  return `{${entries.join(", ")}}`;
}

function reprOfString(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(/[\\\p{Cc}]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(2, "0");
    return ESCAPES.get(character) ?? `\\x${code}`;
  });
  return quote + escaped.replaceAll(quote, `\\${quote}`) + quote;
}
