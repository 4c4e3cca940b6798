import { isJsonObject, type JsonObject } from "../../base/json.ts";
import {
  newGrowthBudget,
  propertiesOf,
  requiredOf,
  SchemaResolver,
  typeOfSchema,
} from "../../protocol/json-schema/resolve.ts";

/** llama.cpp expands a counted repetition into rules, and refuses one with a high count. */
const MAX_REPETITIONS = 1000;

/**
 * The rules of JSON. Whitespace is bounded, because a model that the grammar keeps from writing
 * what it wants may otherwise write whitespace until the token limit.
 */
const JSON_RULES = String.raw`
value ::= object | array | string | number | boolean | null
object ::= "{" blank (string colon value (comma string colon value)* blank)? "}"
array ::= "[" blank (value (comma value)* blank)? "]"
string ::= "\"" character* "\""
character ::= [^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})
number ::= integer ("." [0-9]{1,20})? ([eE] [-+]? [0-9]{1,3})?
integer ::= "-"? natural
natural ::= "0" | [1-9] [0-9]{0,19}
boolean ::= "true" | "false"
null ::= "null"
colon ::= ":" " "?
comma ::= "," blank
blank ::= (" " | "\n" [ \t]{0,32})?`
  .trim()
  .split("\n");

const GBNF_ESCAPES: Record<string, string> = { "\\b": "\\x08", "\\f": "\\x0c" };

type NameOf = (schema: unknown) => string;

export function literal(text: string): string {
  // GBNF has the same escapes as JSON, except for the backspace and the form feed.
  return JSON.stringify(text).replace(/\\./g, (escaped) => GBNF_ESCAPES[escaped] ?? escaped);
}

/**
 * Turns JSON Schemas into GBNF rules, which enforce types, properties, constants and lengths.
 * Patterns, formats and numeric ranges are checked later, when the reply is validated.
 */
export class SchemaGrammar {
  readonly rules = [...JSON_RULES];
  /** Maps a rule's body to its name, so that equal bodies share one rule. */
  readonly #defined = new Map<string, string>();
  readonly #budget = newGrowthBudget();
  #count = 0;

  /** Adds the rules for a schema, and returns the name of its top rule. */
  add(root: JsonObject): string {
    const resolver = new SchemaResolver(root, this.#budget);
    // A recursive reference resolves to the same object, and so gets the same rule name.
    const names = new Map<unknown, string>();
    const nameOf: NameOf = (given) => {
      const schema = resolver.definitionOf(given);
      const name = names.get(schema) ?? this.#newName();
      names.set(schema, name);
      return name;
    };

    const rootName = nameOf(root);
    // Iterating a map visits the entries that are added on the way.
    for (const [schema, name] of names) {
      const options = resolver.alternativesOf(schema).map((each) => this.#bodyOf(each, nameOf));
      this.rules.push(`${name} ::= ${[...new Set(options)].join(" | ") || "value"}`);
    }
    return rootName;
  }

  #bodyOf(schema: JsonObject, nameOf: NameOf): string {
    const values = "const" in schema ? [schema.const] : schema.enum;
    if (Array.isArray(values) && values.length > 0) {
      return values.map((value) => literal(JSON.stringify(value))).join(" | ");
    }

    const type = typeOfSchema(schema);
    switch (type) {
      case "object":
        return this.#objectOf(schema, nameOf);
      case "array":
        return arrayOf(schema, nameOf);
      case "string":
        return `"\\"" character${repetitions(schema.minLength, schema.maxLength)} "\\""`;
      case "integer":
        return typeof schema.minimum === "number" && schema.minimum >= 0 ? "natural" : type;
      case "number":
      case "boolean":
      case "null":
        return type;
      default:
        return "value";
    }
  }

  /**
   * Properties must come in the schema's order. Unlisted ones are allowed only if the schema
   * explicitly allows them or lists none.
   */
  #objectOf(schema: JsonObject, nameOf: NameOf): string {
    const required = requiredOf(schema);
    const listed = new Map(propertiesOf(schema).filter(([, property]) => property !== false));
    const others = schema.patternProperties
      ? true
      : (schema.additionalProperties ?? listed.size === 0);
    for (const name of required) if (!listed.has(name)) listed.set(name, others);

    // The rules are built from the last property to the first. `first` matches the remaining
    // members when none has been written yet, and `rest` matches them when a comma must come first.
    const other = others === false ? undefined : `string colon ${nameOf(others)}`;
    let rest = other ? `(comma ${other})*` : '""';
    let first = other ? `(${other} ${rest})?` : '""';

    for (const [name, property] of [...listed].reverse()) {
      const member = `${literal(JSON.stringify(name))} colon ${nameOf(property)}`;
      const isRequired = required.has(name);
      first = this.#define(isRequired ? `${member} ${rest}` : `${member} ${rest} | ${first}`);
      rest = this.#define(`(comma ${member})${isRequired ? "" : "?"} ${rest}`);
    }
    return `"{" blank ${first} blank "}"`;
  }

  #define(body: string): string {
    const known = this.#defined.get(body);
    if (known) return known;

    const name = this.#newName();
    this.#defined.set(body, name);
    this.rules.push(`${name} ::= ${body}`);
    return name;
  }

  #newName(): string {
    return `rule-${this.#count++}`;
  }
}

/** All members of a tuple are required. Further items are allowed only if they have a schema. */
function arrayOf(schema: JsonObject, nameOf: NameOf): string {
  const tuple = schema.prefixItems ?? schema.items;
  const members = Array.isArray(tuple) ? tuple.map(nameOf) : [];
  const rest = Array.isArray(schema.items) ? schema.additionalItems : schema.items;
  const item = isJsonObject(rest) ? nameOf(rest) : "value";

  function itemsAfter(written: number): string {
    const [min, max] = [schema.minItems, schema.maxItems].map((count) =>
      typeof count === "number" ? count - written : undefined,
    );
    return `(comma ${item})${repetitions(min, max)}`;
  }

  if (members.length > 0) {
    const more = isJsonObject(rest) ? itemsAfter(members.length) : "";
    return `"[" blank ${members.join(" comma ")} ${more} blank "]"`;
  }
  if (schema.maxItems === 0 || rest === false) return '"[]"';

  const mayBeEmpty = typeof schema.minItems !== "number" || schema.minItems < 1;
  return `"[" blank (${item} ${itemsAfter(1)} blank)${mayBeEmpty ? "?" : ""} "]"`;
}

function repetitions(min: unknown, max: unknown): string {
  const [least = 0, most] = [min, max].map((count) =>
    Number.isInteger(count) && Number(count) <= MAX_REPETITIONS
      ? Math.max(0, Number(count))
      : undefined,
  );
  return `{${least},${most === undefined ? "" : Math.max(least, most)}}`;
}
