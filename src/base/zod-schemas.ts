import * as z from "zod";
import { isJsonObject, type JsonObject } from "./json.ts";

/** Makes an issue carry the offending value, which error messages name. */
export const WITH_INPUT = { reportInput: true };

const COMPILED = new WeakMap<z.ZodType, z.ZodType>();

/** Parses with code that zod generates for the schema at its first use, which is far faster. */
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

/** Clients write "not set" both as null and by leaving the field out. Inside, it is undefined. */
export function optional<Schema extends z.ZodType>(schema: Schema) {
  return schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
}

/** For what an upstream adds on the side: a value of an unexpected shape counts as absent. */
export function lenient<Schema extends z.ZodType>(schema: Schema) {
  return schema.optional().catch(undefined);
}

/** Marks a check of our own as one of a value's type, which has an error code to itself. */
export function wrongType(expected: string) {
  return { message: `expected ${expected}`, params: { isWrongType: true } };
}

export function isWrongType(issue: z.core.$ZodIssue): boolean {
  return issue.code === "custom"
    ? issue.params?.isWrongType === true
    : issue.code === "invalid_type";
}

/** An object that is carried along as it is, such as a JSON Schema. */
export const jsonObject = z.custom<JsonObject>(isJsonObject, wrongType("an object"));

/**
 * Picks a schema by looking at the value. Unlike a union, it reports that schema's errors alone.
 * `choose` must not make a schema, which would then be compiled anew for each value.
 */
export function dispatch<Schema extends z.ZodType>(choose: (value: unknown) => Schema) {
  const faults = new Faults();

  return z.unknown().transform((value, context): z.output<Schema> => {
    if (faults.repeat(value, context)) return z.NEVER;
    const result = parseFast(choose(value), value);
    return result.success ? result.data : faults.report(value, result.error, context, []);
  });
}

/** An array that stops at its first bad element, so that a million of them are refused at once. */
export function listOf<Schema extends z.ZodType>(
  element: Schema,
  onParsed?: (parsed: z.output<Schema>, given: unknown) => void,
) {
  const faults = new Faults();

  return z.custom<unknown[]>(Array.isArray, wrongType("an array")).transform((values, context) => {
    if (faults.repeat(values, context)) return z.NEVER;
    const parsed: z.output<Schema>[] = [];
    for (const [index, value] of values.entries()) {
      const result = parseFast(element, value);
      if (!result.success) return faults.report(values, result.error, context, [index]);
      onParsed?.(result.data, value);
      parsed.push(result.data);
    }
    return parsed;
  });
}

/**
 * After compiled code has failed, zod parses again to word the fault. Unless faults are remembered,
 * each level of nesting doubles the work.
 */
class Faults {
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

  repeat(value: unknown, context: z.RefinementCtx): boolean {
    const issues = typeof value === "object" && value !== null && this.#known.get(value);
    if (issues) addIssues(issues, context);
    return Boolean(issues);
  }
}

/** Copies, since zod adds to the path of each in place. */
function addIssues(issues: z.core.$ZodIssue[], context: z.RefinementCtx): void {
  for (const issue of issues) context.addIssue({ ...issue, path: [...issue.path] });
}

/** The `type` field of a value that has not been parsed yet. */
export function typeOf(value: unknown): unknown {
  return isJsonObject(value) ? value.type : undefined;
}
