import type * as z from "zod";
import { isJsonObject } from "../base/json.ts";
import { isWrongType, parseFast } from "../base/zod-schemas.ts";
import { ApiError, quote } from "./errors.ts";

/**
 * Parses a client's value, or throws a 400 that names the first thing wrong with it. `param` is the
 * value's path, if it is a part of a request's body.
 */
export function parseOrRefuse<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  param?: string,
): z.output<Schema> {
  const result = parseFast(schema, value);
  if (result.success) return result.data;

  const [issue] = result.error.issues;
  if (!issue) throw result.error;
  throw refusalFor(param ? { ...issue, path: [param, ...issue.path] } : issue);
}

function refusalFor(issue: z.core.$ZodIssue): ApiError {
  const param = formatPath(issue.path);
  if (param === "") return new ApiError("invalidType", "The request body must be a JSON object.");

  const value = offendingValue(issue);
  if (value === undefined || (value === null && issue.code !== "custom")) {
    return new ApiError("missingParameter", `Missing required parameter: ${quote(param)}.`, {
      param,
    });
  }

  const [kind, fault] = isWrongType(issue)
    ? (["invalidType", "Invalid type"] as const)
    : (["invalidValue", "Invalid value"] as const);
  const message = `${fault} for ${quote(param)}: ${expectation(issue)}, but got ${show(value)}.`;
  return new ApiError(kind, message, { param });
}

export function offendingValue(issue: z.core.$ZodIssue): unknown {
  // A discriminated union points at its discriminator, but reports the whole object.
  if (issue.code === "invalid_union" && issue.discriminator && isJsonObject(issue.input)) {
    return issue.input[issue.discriminator];
  }
  return issue.input;
}

/** What the schema wanted, as a phrase that starts with "expected". */
export function expectation(issue: z.core.$ZodIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return `expected ${issue.expected === "int" ? "integer" : issue.expected}`;
    case "invalid_value":
      return `expected ${issue.values.length > 1 ? "one of " : ""}${issue.values.map(show).join(", ")}`;
    case "too_big":
      return `expected at most ${issue.maximum}${unitOf(issue.origin)}`;
    case "too_small":
      return `expected ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}${unitOf(issue.origin)}`;
    default:
      return issue.message;
  }
}

function unitOf(origin: string): string {
  if (origin === "string") return " character(s)";
  return origin === "array" ? " element(s)" : "";
}

export function show(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (Array.isArray(value)) return "an array";
  return isJsonObject(value) ? "an object" : String(value);
}

/** Writes a path as OpenAI does: `input[2].call_id`. */
export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
    .join("")
    .replace(/^\./, "");
}
