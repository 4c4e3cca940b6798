import { createContext, Script } from "node:vm";
import { Validator } from "@cfworker/json-schema";
import { isJsonObject, type JsonObject, parseJson, parseJsonObject } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import { loosenSchema } from "../../protocol/json-schema/loosen.ts";
import type { TextFormat } from "../../protocol/request.ts";
import type { FunctionTool } from "../../protocol/tools.ts";
import { argumentsSchema } from "../../protocol/tools.ts";
import { RetryableError } from "../backend.ts";
import { invalidCall } from "./stage.ts";

/** A client's pattern can backtrack for ever, and only code in a `vm` script can be interrupted. */
const TIME_LIMIT_MS = 100;
const timed = { script: new Script("work()"), context: createContext({}) };

/** Throws unless a finished answer fits `text.format`. */
export function validateAnswer(answer: string, format: TextFormat | undefined): void {
  if (!format || format.type === "text") return;

  const value = parseJson(answer);
  if (value === undefined) throw violation(`is not JSON: ${quote(answer)}`);
  if (format.type === "json_object" && !isJsonObject(value)) throw violation("is not an object");

  const problem =
    format.type === "json_schema" && check((read) => findViolation(value, format.schema, read));
  if (problem) throw violation(`does not fit the schema ${problem}`);
}

/** Throws unless each call fits the schema of its `strict` tool. The calls share one time limit. */
export function validateCalls(
  calls: { name: string; text: string }[],
  tools: FunctionTool[],
): void {
  const strict = new Map(tools.filter((tool) => tool.strict).map((tool) => [tool.name, tool]));
  if (strict.size === 0) return;

  const error = check((read) => {
    for (const { name, text } of calls) {
      const tool = strict.get(name);
      // Arguments that are no object are refused by `checkCalls` instead.
      const value = parseJsonObject(text.trim() || "{}");
      const problem = tool && value && findViolation(value, argumentsSchema(tool), read);
      if (problem) return invalidCall(name, `do not fit its schema ${problem}`);
    }
    return undefined;
  });
  if (error) throw error;
}

/** A schema that the validator cannot evaluate is checked in its plain form. */
function findViolation(value: unknown, schema: JsonObject, read: SchemaReader): string | undefined {
  try {
    const error = new Validator(read(schema), "2020-12").validate(value).errors.at(-1);
    return error && `at ${quote(error.instanceLocation)}: ${quote(error.error, 300)}`;
  } catch {
    return read === plainForm ? undefined : findViolation(value, schema, plainForm);
  }
}

/**
 * Runs a check against whole schemas. If that takes too long, it is run against their plain forms.
 * If that takes too long as well, it has proved nothing.
 */
function check<Problem>(find: (read: SchemaReader) => Problem): Problem | undefined {
  for (const read of [withCurrentSyntax, plainForm]) {
    timed.context.work = () => find(read);
    try {
      return timed.script.runInContext(timed.context, { timeout: TIME_LIMIT_MS });
    } catch {
      // The next reader asks less of the validator.
    } finally {
      timed.context.work = undefined;
    }
  }
  return undefined;
}

type SchemaReader = (schema: JsonObject) => JsonObject;

/** Reduces a schema to its types, properties and enums. */
const plainForm: SchemaReader = (schema) => loosenSchema(schema, "plain");

const DATA_KEYWORDS = new Set(["const", "enum", "default", "examples"]);
const MAP_KEYWORDS = new Set(["properties", "patternProperties", "$defs", "definitions"]);

/** Rewrites the exclusive bounds of draft 4, and the patterns that JavaScript does not compile. */
function withCurrentSyntax(schema: JsonObject): JsonObject {
  const rewrite = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(rewrite);
    return isJsonObject(value) ? withCurrentSyntax(value) : value;
  };

  return mapValues(schema, (value, key) => {
    if (key === "pattern" && typeof value === "string") return compilable(value);
    if (typeof value === "boolean" && /^exclusiveM(in|ax)imum$/.test(key)) {
      return value ? schema[key === "exclusiveMinimum" ? "minimum" : "maximum"] : undefined;
    }
    if (DATA_KEYWORDS.has(key)) return value;
    return MAP_KEYWORDS.has(key) && isJsonObject(value)
      ? mapValues(value, rewrite)
      : rewrite(value);
  });
}

function mapValues(object: JsonObject, change: (value: unknown, key: string) => unknown) {
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key, change(value, key)]),
  );
}

/** Python allows needless escapes. A pattern that does not compile without them is left out. */
function compilable(pattern: string): string | undefined {
  try {
    return new RegExp(pattern.replace(/\\(.)/gs, escapeOf), "u").source;
  } catch {
    return undefined;
  }
}

function escapeOf(given: string, character: string): string {
  return /[-_ !"#%&',:;<=>@`~]/.test(character)
    ? `\\x${character.charCodeAt(0).toString(16)}`
    : given;
}

function violation(problem: string): RetryableError {
  return new RetryableError(
    "repeat",
    "formatViolated",
    `The model's answer ${problem}. Try again, or simplify 'text.format'.`,
    { param: "text.format" },
  );
}
