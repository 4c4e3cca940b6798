import { isJsonObject, type JsonObject, parseJson } from "../../../base/json.ts";
import type { PartialArgument } from "./frame.ts";

/** One step of a JSON Path: `.name`, `[0]`, `['name']` or `["name"]`. */
const SEGMENT = /\.([^.[]+)|\[(\d+)\]|\['((?:[^'\\]|\\.)*)'\]|\[("(?:[^"\\]|\\.)*")\]/gy;

const MAX_DEPTH = 64;

type PathKey = string | number;

/** Builds a call's arguments from the values that Vertex streams, each with its JSON Path. */
export class PartialArguments {
  readonly value: JsonObject;
  /** The paths of the strings that have more to come. */
  readonly #unfinished = new Set<string>();

  constructor(given: JsonObject = {}) {
    this.value = given;
  }

  get hasUnfinishedString(): boolean {
    return this.#unfinished.size > 0;
  }

  /** Adds a value, or a piece of a string. Returns false if it does not fit what came before. */
  add(piece: PartialArgument): boolean {
    const { jsonPath, stringValue, willContinue } = piece;
    const keys = parsePath(jsonPath);
    const last = keys?.pop();
    if (!keys || last === undefined) return false;

    let holder: unknown = this.value;
    for (const [at, key] of keys.entries()) {
      const empty = typeof (keys[at + 1] ?? last) === "number" ? [] : {};
      if (read(holder, key) === undefined && !write(holder, key, empty)) return false;
      holder = read(holder, key);
    }

    const before = read(holder, last);
    const wasUnfinished = this.#unfinished.delete(jsonPath);
    if (willContinue) this.#unfinished.add(jsonPath);
    if (typeof before === "string" && wasUnfinished) {
      return write(holder, last, before + (stringValue ?? ""));
    }

    const nothing = "nullValue" in piece ? null : undefined;
    const value = stringValue ?? piece.numberValue ?? piece.boolValue ?? nothing;
    return before === undefined && value !== undefined && write(holder, last, value);
  }
}

function parsePath(path: string): PathKey[] | undefined {
  const segments = path.startsWith("$") ? [...path.slice(1).matchAll(SEGMENT)] : [];
  const length = segments.reduce((sum, [text]) => sum + text.length, 1);
  if (length !== path.length || segments.length > MAX_DEPTH) return undefined;

  const keys = segments.map(([, name, index, single, double]) => {
    if (index !== undefined) return Number(index);
    return name ?? parseJson(double ?? `"${asDoubleQuoted(single ?? "")}"`);
  });
  return keys.every((key) => typeof key === "string" || typeof key === "number") ? keys : undefined;
}

/** Rewrites the inside of a single-quoted string with the escapes that JSON has. */
function asDoubleQuoted(text: string): string {
  return text.replace(/\\.|"/g, (found) => {
    if (found === "\\'") return "'";
    return found === '"' ? '\\"' : found;
  });
}

function read(holder: unknown, key: PathKey): unknown {
  if (typeof key === "number") return Array.isArray(holder) ? holder[key] : undefined;
  return isJsonObject(holder) && Object.hasOwn(holder, key) ? holder[key] : undefined;
}

/** Sets a property or an element. Returns false if the holder cannot have it, or would have a gap. */
function write(holder: unknown, key: PathKey, value: unknown): boolean {
  const fits =
    typeof key === "number" ? Array.isArray(holder) && key <= holder.length : isJsonObject(holder);
  // An assignment would not make a property named `__proto__`.
  const property = { value, enumerable: true, writable: true, configurable: true };
  if (fits) Object.defineProperty(holder, key, property);
  return fits;
}
