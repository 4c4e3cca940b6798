import { type OutputUnit, type Schema, validate } from "@cfworker/json-schema";
import type { Budget } from "../budget.ts";
import { APPLICATORS } from "./keywords.ts";

/** One of the library's errors, with the value and the part of the schema that it is about. */
export interface Violation {
  keyword: string;
  /** The library's own wording. */
  message: string;
  /** The value's JSON Pointer as a URI fragment, such as `#/edits/0`, and the keys in it. */
  pointer: string;
  path: string[];
  value: unknown;
  schema: Schema;
  /** The keyword that led to the value from its object or array, such as `properties`. */
  via: string | undefined;
  /** The violations of each branch, if the value fits no branch of an `anyOf` or a `oneOf`. */
  branches?: Violation[][];
}

/** An error of one of these keywords only introduces the errors that follow it. */
const INTRODUCING = new Set([
  ...["properties", "patternProperties", "additionalProperties", "unevaluatedProperties"],
  ...["prefixItems", "items", "unevaluatedItems", "allOf", "if", "dependentSchemas"],
]);

/** Whether the value is not of the schema's `type`, or is none of its `enum` or `const` values. */
export const isMismatch = ({ keyword }: Violation) => /^(?:type|enum|const)$/.test(keyword);

/** Validates a value against a normalized schema, and nests the library's flat list of errors. */
export function violationsOf(value: unknown, root: Schema, budget: Budget, stopsEarly = false) {
  const violations: Violation[] = [];
  const unions: { prefix: string; branches: Violation[][] }[] = [];

  for (const error of validate(value, root, "2020-12", {}, stopsEarly).errors) {
    const { keyword, keywordLocation: location, instanceLocation } = error;
    budget.spend(8 + ((location.length + instanceLocation.length) >> 2));
    let union = unions.at(-1);
    for (; union && !location.startsWith(union.prefix); union = unions.at(-1)) unions.pop();
    const violation = INTRODUCING.has(keyword) ? undefined : locate(error, value, root);
    if (!violation) continue;

    let list = violations;
    if (union) {
      const branch = Number.parseInt(location.slice(union.prefix.length), 10);
      list = union.branches[branch] ??= [];
    }
    if (!followsFrom(list.at(-1), violation)) list.push(violation);

    if (keyword === "anyOf" || keyword === "oneOf") {
      const branches: Violation[][] = [];
      unions.push({ prefix: `${location}/`, branches });
      if (keyword === "anyOf" || error.error.includes("(0 matches)")) violation.branches = branches;
    }
  }
  return violations;
}

/** A value of the wrong type fails its other keywords too, and a failed field is also unevaluated. */
function followsFrom(last: Violation | undefined, { schema, pointer, via }: Violation): boolean {
  if (last?.keyword === "type" && last.schema === schema && last.pointer === pointer) return true;
  return Boolean(last && via?.startsWith("unevaluated"));
}

/** Returns undefined for an error under `contains` or `propertyNames`, which is no value's fault. */
function locate(error: OutputUnit, root: unknown, rootSchema: Schema): Violation | undefined {
  const { keyword, error: message, keywordLocation: location, instanceLocation: pointer } = error;
  const steps = location.split("/");
  let schema = rootSchema;
  let via: string | undefined;
  for (let at = 1; at < steps.length - 1; at++) {
    const step = steps[at] ?? "";
    if (step === "contains" || step === "propertyNames") return undefined;
    const { holds, descends } = APPLICATORS.get(step) ?? {};
    if (descends) via = step;
    schema = holds === "one" ? schema[step] : schema[step][keyOf(steps[++at] ?? "")];
  }
  const path = pointer.split("/").slice(1).map(keyOf);
  const value = path.reduce((parent, key) => Object(parent)[key], root);
  return { keyword, message, pointer, path, value, schema, via };
}

/** Decodes one step of a JSON Pointer that is part of a URI. */
function keyOf(step: string): string {
  if (!/[%~]/.test(step)) return step;
  return decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
}
