import { createContext, Script } from "node:vm";
import { Validator } from "@cfworker/json-schema";
import { quote } from "../protocol/errors.ts";
import { isJsonObject, type JsonObject, parseJson, parseJsonObject } from "../protocol/json.ts";
import type { TextFormat } from "../protocol/request.ts";
import type { FunctionTool } from "../protocol/tools.ts";
import { RemediableError } from "../turn/backend.ts";
import { invalidCall } from "../turn/tools/check-calls.ts";
import { loosenSchema } from "./accepted/loosen-schema.ts";
import { argumentsSchema } from "./tokens/constraints/constraint.ts";

/** A client's pattern can take for ever on a short text, and only a script can be interrupted. */
const TIME_LIMIT_MS = 100;
const timed = { script: new Script("work()"), context: createContext({}) };

/** Holds a finished answer to `text.format`, since an engine may ignore its constraint. */
export function checkFormat(answer: string, format: TextFormat | undefined): void {
  if (!format || format.type === "text") return;

  const value = parseJson(answer);
  if (value === undefined) throw violation(`is not JSON: ${quote(answer)}`);
  if (format.type === "json_object" && !isJsonObject(value)) throw violation("is not an object");

  const fault =
    format.type === "json_schema" && check((read) => faultIn(value, read(format.schema)));
  if (fault) throw violation(`does not fit the schema ${fault}`);
}

/** Holds calls to the schemas of their `strict` tools. They share one time limit. */
export function checkStrictCalls(
  calls: { name: string; text: string }[],
  tools: FunctionTool[],
): void {
  const strict = new Map(tools.filter((tool) => tool.strict).map((tool) => [tool.name, tool]));
  if (strict.size === 0) return;

  const error = check((read) => {
    for (const { name, text } of calls) {
      const tool = strict.get(name);
      // Arguments that are no object are the run loop's to refuse.
      const value = parseJsonObject(text.trim() || "{}");
      const fault = tool && value && faultIn(value, read(argumentsSchema(tool)));
      if (fault) return invalidCall(name, `do not fit its schema ${fault}`);
    }
    return undefined;
  });
  if (error) throw error;
}

function faultIn(value: unknown, schema: JsonObject): string | undefined {
  const error = new Validator(schema, "2020-12").validate(value).errors.at(-1);
  return error && `at ${quote(error.instanceLocation)}: ${quote(error.error, 300)}`;
}

/**
 * Runs a check against whole schemas. If one cannot be evaluated, or not in time, the check is run
 * against their types, properties and enums alone. If that fails too, it has proved nothing.
 */
function check<Fault>(findFault: (read: SchemaReader) => Fault): Fault | undefined {
  for (const read of [withCurrentSyntax, (schema: JsonObject) => loosenSchema(schema, "plain")]) {
    timed.context.work = () => findFault(read);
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

/** Rewrites Python's needless escapes in patterns, and the exclusive bounds of draft 4. */
function withCurrentSyntax(schema: JsonObject): JsonObject {
  return JSON.parse(JSON.stringify(schema), function (this: JsonObject, key, value) {
    if (key === "pattern" && typeof value === "string") return value.replace(/\\(.)/gs, escapeOf);
    if (typeof value !== "boolean" || !/^exclusiveM(in|ax)imum$/.test(key)) return value;
    return value ? this[key === "exclusiveMinimum" ? "minimum" : "maximum"] : undefined;
  });
}

function escapeOf(given: string, character: string): string {
  return /[-_ !"#%&',:;<=>@`~]/.test(character)
    ? `\\x${character.charCodeAt(0).toString(16)}`
    : given;
}

function violation(fault: string): RemediableError {
  return new RemediableError(
    "repeat",
    "formatViolated",
    `The model's answer ${fault}. Try again, or simplify 'text.format'.`,
    { param: "text.format" },
  );
}
