import * as z from "zod";
import { isJsonObject, type JsonObject } from "./json.ts";
import { TimeSlicer } from "./time-slicer.ts";

/** Parse options that attach the offending value to each issue, for error messages to quote. */
export const WITH_INPUT = { reportInput: true };

const COMPILED = new WeakMap<z.ZodType, z.ZodType>();

/** Like `safeParse`, but far faster, because it compiles the schema on first use. */
export function parseFast<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): z.ZodSafeParseResult<z.output<Schema>>;
export function parseFast(schema: z.ZodType, value: unknown) {
  let compiled = COMPILED.get(schema);
  if (!compiled) {
    compiled = z.compile(schema);
    COMPILED.set(schema, compiled);
  }
  return compiled.safeParse(value, WITH_INPUT);
}

/** Accepts null or a missing field, as clients use both for "not set", and gives undefined. */
export function optional<Schema extends z.ZodType>(schema: Schema) {
  return schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
}

/** Treats a value of an unexpected shape as absent. It is for an upstream's inessential fields. */
export function lenient<Schema extends z.ZodType>(schema: Schema) {
  return schema.optional().catch(undefined);
}

/** Options that mark a custom check as a type check, whose failure has its own API error code. */
export function wrongType(expected: string) {
  return { message: `expected ${expected}`, params: { isWrongType: true } };
}

export function isWrongType(issue: z.core.$ZodIssue): boolean {
  return issue.code === "custom"
    ? issue.params?.isWrongType === true
    : issue.code === "invalid_type";
}

/** Accepts any object and passes it on unchanged, such as a JSON Schema. */
export const jsonObject = z.custom<JsonObject>(isJsonObject, wrongType("an object"));

/**
 * Picks a schema by looking at the value. Unlike a union, it reports only that schema's errors.
 * `choose` must return existing schemas, because a new one would be compiled for every value.
 */
export function dispatch<Schema extends z.ZodType>(choose: (value: unknown) => Schema) {
  const failures = new IssueCache();

  return z.unknown().transform((value, context): z.output<Schema> => {
    if (failures.repeat(value, context)) return z.NEVER;
    const result = parseFast(choose(value), value);
    return result.success ? result.data : failures.report(value, result.error, context, []);
  });
}

/** A shorter list is parsed in one step. */
const LONG_LIST = 500;

/** An array schema that stops at the first bad element, so that a million are refused quickly. */
export function listOf<Schema extends z.ZodType>(
  element: Schema,
  onParsed?: (parsed: z.output<Schema>, given: unknown) => void,
) {
  const failures = new IssueCache();
  const parsedAhead = new WeakMap<unknown[], z.output<Schema>[]>();

  /** Parses the first of the values that `parsed` lacks. Returns its error, if it has one. */
  function parseNext(values: unknown[], parsed: z.output<Schema>[]): z.ZodError | undefined {
    const value = values[parsed.length];
    const result = parseFast(element, value);
    if (!result.success) return result.error;
    onParsed?.(result.data, value);
    parsed.push(result.data);
    return undefined;
  }

  const list = z
    .custom<unknown[]>(Array.isArray, wrongType("an array"))
    .transform((values, context) => {
      if (failures.repeat(values, context)) return z.NEVER;
      const parsed = parsedAhead.get(values) ?? [];
      while (parsed.length < values.length) {
        const error = parseNext(values, parsed);
        if (error) return failures.report(values, error, context, [parsed.length]);
      }
      return parsed;
    });

  /**
   * Parses a list's elements in time slices, up to the first bad one. A later parse of a value that
   * holds this list then finds that work done.
   */
  function parseAhead(values: unknown): Promise<void> | undefined {
    return Array.isArray(values) && values.length >= LONG_LIST ? parseInSlices(values) : undefined;
  }

  async function parseInSlices(values: unknown[]): Promise<void> {
    const slicer = new TimeSlicer();
    const parsed: z.output<Schema>[] = [];
    parsedAhead.set(values, parsed);
    while (parsed.length < values.length && !parseNext(values, parsed)) {
      if (slicer.isExhausted) await slicer.yield();
    }
  }
  return Object.assign(list, { parseAhead });
}

/**
 * Remembers the issues of values that failed. When compiled code fails, zod parses again to build
 * the issues, so without this cache each level of nesting would double the work.
 */
class IssueCache {
  readonly #known = new WeakMap<object, z.core.$ZodIssue[]>();

  report(
    value: unknown,
    error: z.ZodError,
    context: z.RefinementCtx,
    prefix: PropertyKey[],
  ): never {
    const issues = error.issues.map((issue) => ({ ...issue, path: [...prefix, ...issue.path] }));
    if (typeof value === "object" && value !== null) this.#known.set(value, issues);
    addIssues(issues, context);
    return z.NEVER;
  }

  /** Reports a value's issues again if it has failed before, and returns whether it has. */
  repeat(value: unknown, context: z.RefinementCtx): boolean {
    const issues = typeof value === "object" && value !== null && this.#known.get(value);
    if (issues) addIssues(issues, context);
    return Boolean(issues);
  }
}

/** Adds copies of the issues, because zod extends each one's path in place. */
function addIssues(issues: z.core.$ZodIssue[], context: z.RefinementCtx): void {
  for (const issue of issues) context.addIssue({ ...issue, path: [...issue.path] });
}

/** The `type` field of a value that has not been parsed yet. */
export function typeOf(value: unknown): unknown {
  return isJsonObject(value) ? value.type : undefined;
}
