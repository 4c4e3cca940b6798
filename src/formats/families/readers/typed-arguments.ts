import { type JsonObject, parseJson } from "../../../base/json.ts";
import {
  propertiesOf,
  SchemaResolver,
  typeOfSchema,
  typeOfValue,
} from "../../../protocol/json-schema/resolve.ts";
import type { ArgumentsWriter } from "./call-reader.ts";
import { escapeString } from "./json-value.ts";

/** Templates render past values as Python prints them, and models imitate that. */
export const PYTHON_WORDS = new Map([
  ["True", "true"],
  ["False", "false"],
  ["None", "null"],
]);

interface PendingValue {
  /** The types that its schema allows: empty for any, and undefined if the model marked its type. */
  types: Set<unknown> | undefined;
  /** A string is streamed. Any other value is held until it is whole. */
  isString: boolean;
  held: string;
  isFresh: boolean;
}

/** Writes arguments that arrive as plain texts as a JSON object, typed by the tool's schema. */
export class TypedArguments {
  readonly #writer: ArgumentsWriter;
  readonly #resolver: SchemaResolver;
  readonly #properties: Map<string, unknown>;
  readonly #hasLineBreaks: boolean;
  readonly #given = new Set<string>();
  #value: PendingValue | undefined;

  /** With `hasLineBreaks`, one line break at either end of a value is layout, and is dropped. */
  constructor(writer: ArgumentsWriter, parameters: JsonObject, hasLineBreaks: boolean) {
    this.#hasLineBreaks = hasLineBreaks;
    this.#writer = writer;
    this.#resolver = new SchemaResolver(parameters);
    this.#properties = new Map(this.#resolver.alternativesOf(parameters).flatMap(propertiesOf));
  }

  has(key: string): boolean {
    return this.#given.has(key);
  }

  /** Whether the tool has this parameter, and it has not been given yet. */
  lacks(key: string): boolean {
    return this.#properties.has(key) && !this.#given.has(key);
  }

  /** `isMarkedString` is what the model said about the value's type, which outranks the schema. */
  begin(key: string, isMarkedString?: boolean): void {
    const before = this.#value ? ", " : "{";
    this.#endValue();
    this.#given.add(key);

    const types = isMarkedString === undefined ? this.#typesOf(key) : undefined;
    const isString = isMarkedString ?? (types?.size === 1 && types.has("string"));
    this.#value = { types, isString, held: "", isFresh: true };
    this.#writer.write(`${before}${JSON.stringify(key)}: ${isString ? '"' : ""}`);
  }

  /** Appends to the current value. */
  write(text: string): void {
    const value = this.#value;
    if (!value) return;
    value.held += value.isFresh && this.#hasLineBreaks ? text.replace(/^\n/, "") : text;
    value.isFresh = false;
    if (!value.isString) return;

    const ready = this.#withoutLastBreak(value.held);
    value.held = value.held.slice(ready.length);
    this.#writer.write(escapeString(ready));
  }

  close(): void {
    this.#endValue();
    this.#writer.write(this.#value ? "}" : "{}");
    this.#writer.close();
  }

  #endValue(): void {
    const value = this.#value;
    if (!value) return;
    const text = this.#withoutLastBreak(value.held);
    this.#writer.write(value.isString ? '"' : asJson(text, value.types));
  }

  #withoutLastBreak(text: string): string {
    return this.#hasLineBreaks && text.endsWith("\n") ? text.slice(0, -1) : text;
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
function asJson(text: string, types: Set<unknown> | undefined): string {
  const json = PYTHON_WORDS.get(text.trim()) ?? text.trim();
  const value = parseJson(json);
  const type = typeOfValue(value);
  // A string is written without quotes, so any that it has are its own, unless it is marked as JSON.
  const fits = !types || (type !== "string" && (types.size === 0 || types.has(type)));
  return value !== undefined && fits ? json : JSON.stringify(text);
}
