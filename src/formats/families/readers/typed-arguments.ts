import { type JsonObject, parseJson } from "../../../base/json.ts";
import {
  propertiesOf,
  SchemaResolver,
  typeOfSchema,
  typeOfValue,
} from "../../../protocol/json-schema/resolve.ts";
import type { CallWriter } from "../../../turn/backend.ts";

/** Templates render past values as Python prints them, and models imitate that. */
const PYTHON_WORDS = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);

interface PendingValue {
  /** The types that its schema allows. Empty when it allows any. */
  types: Set<unknown>;
  /** A string is streamed. Any other value is held until it is whole. */
  isString: boolean;
  held: string;
  isFresh: boolean;
}

/** Writes arguments that arrive as plain texts as a JSON object, typed by the tool's schema. */
export class TypedArguments {
  readonly #writer: CallWriter;
  readonly #resolver: SchemaResolver;
  readonly #properties: Map<string, unknown>;
  readonly #given = new Set<string>();
  #value: PendingValue | undefined;

  constructor(writer: CallWriter, parameters: JsonObject) {
    this.#writer = writer;
    this.#resolver = new SchemaResolver(parameters);
    this.#properties = new Map(this.#resolver.alternativesOf(parameters).flatMap(propertiesOf));
    writer.write("{");
  }

  /** Whether the tool has this parameter, and it has not been given yet. */
  lacks(key: string): boolean {
    return this.#properties.has(key) && !this.#given.has(key);
  }

  begin(key: string): void {
    const comma = this.#value ? ", " : "";
    this.#endValue();
    this.#given.add(key);

    const types = this.#typesOf(key);
    const isString = types.size === 1 && types.has("string");
    this.#value = { types, isString, held: "", isFresh: true };
    this.#writer.write(`${comma}${JSON.stringify(key)}: ${isString ? '"' : ""}`);
  }

  /** Appends to the current value. One line break at either end is layout, and is dropped. */
  write(text: string): void {
    const value = this.#value;
    if (!value) return;
    value.held += value.isFresh ? text.replace(/^\n/, "") : text;
    value.isFresh = false;
    if (!value.isString) return;

    const ready = value.held.replace(/\n$/, "");
    value.held = value.held.slice(ready.length);
    this.#writer.write(JSON.stringify(ready).slice(1, -1));
  }

  close(): void {
    this.#endValue();
    this.#writer.write("}");
    this.#writer.close();
  }

  #endValue(): void {
    const value = this.#value;
    if (value) this.#writer.write(value.isString ? '"' : asJson(value));
  }

  #typesOf(key: string): Set<unknown> {
    if (!this.#properties.has(key)) return new Set(["string"]);
    const types = this.#resolver.alternativesOf(this.#properties.get(key)).flatMap(typeOfSchema);
    if (types.includes(undefined)) return new Set();
    return new Set(types.map((type) => (type === "integer" ? "number" : type)));
  }
}

/**
 * Returns a value as JSON. Text that fits no allowed type stays a string, for the tool to reject.
 */
function asJson({ held, types }: PendingValue): string {
  const json = PYTHON_WORDS.get(held.trim()) ?? held.trim();
  const value = parseJson(json);
  const type = typeOfValue(value);
  const fits = value !== undefined && type !== "string" && (types.size === 0 || types.has(type));
  return fits ? json : JSON.stringify(held.replace(/\n$/, ""));
}
