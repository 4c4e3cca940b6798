import { quote } from "../../../protocol/errors.ts";
import { NOTHING } from "./normalize.ts";
import { isMismatch, type Violation } from "./violations.ts";

const MAX_VIOLATIONS = 5;
const MAX_CHOICES = 12;
const MAX_LENGTH = 1500;

/** What each keyword expects. `%` stands for its argument. Others keep the library's wording. */
const EXPECTATIONS: Record<string, string> = {
  minimum: "at least %",
  maximum: "at most %",
  exclusiveMinimum: "more than %",
  exclusiveMaximum: "less than %",
  multipleOf: "a multiple of %",
  minLength: "at least % characters",
  maxLength: "at most % characters",
  minItems: "at least % items",
  maxItems: "at most % items",
  minProperties: "at least % fields",
  maxProperties: "at most % fields",
  pattern: "a string that matches the pattern %",
  format: "a string in the format %",
};

/** A violation as it is reported. `alike` are the mismatches of its value in all branches. */
type Finding = Violation & { alike?: Violation[] };

/** Says where a value fails and what was expected there, so that a model can correct it. */
export function describeViolations(violations: Violation[]): string {
  const findings = findingsOf(violations);
  const shown = [...new Set(findings.slice(0, MAX_VIOLATIONS).map(describe))].join("; ");
  if (shown.length <= MAX_LENGTH && findings.length <= MAX_VIOLATIONS) return shown;
  return `${shorten(shown, MAX_LENGTH)}; and in more places`;
}

/** An unknown field goes before a missing one, since it is often that field under a wrong name. */
function findingsOf(violations: Violation[]): Finding[] {
  return violations
    .slice(0, MAX_VIOLATIONS + 1)
    .sort((a, b) => Number(isUnknownField(b)) - Number(isUnknownField(a)))
    .flatMap((each) =>
      each.branches ? findingsOfUnion(each, each.branches.map(findingsOf)) : each,
    );
}

/** Reports the branch that the model most likely meant, or else what each branch would accept. */
function findingsOfUnion(union: Violation, branches: Finding[][]): Finding[] {
  const isHere = (each: Finding) => isMismatch(each) && each.pointer === union.pointer;
  // A field that is not its schema's only value is the tag of another branch.
  const isTag = (each: Finding) =>
    (each.keyword === "const" || (each.keyword === "enum" && each.schema.enum?.length === 1)) &&
    parentOf(each) === union.pointer;

  const entered = branches.filter((branch) => !branch.some(isHere));
  const meant = entered.filter((branch) => !branch.some(isTag));
  if (meant.length > 0) return meant.reduce((a, b) => (b.length < a.length ? b : a));

  const wrong = entered.length > 0 ? entered.flat().filter(isTag) : branches.flat().filter(isHere);
  const [first = union] = wrong;
  const alike = wrong.filter(({ pointer }) => pointer === first.pointer);
  return [
    { ...first, alike: alike.flatMap((each) => each.alike ?? each).slice(0, MAX_CHOICES + 1) },
  ];
}

function describe(finding: Finding): string {
  const at = (pointer: string, what: string) => `at ${quote(decodeURIComponent(pointer))}: ${what}`;
  if (!isUnknownField(finding)) return at(finding.pointer, whatIsWrong(finding));
  return at(parentOf(finding), `the field ${quote(finding.path.at(-1) ?? "", 60)} is unknown`);
}

function whatIsWrong(finding: Finding): string {
  const { keyword, message, schema, value, alike = [finding] } = finding;
  if (isMismatch(finding)) {
    const all = [...new Set(alike.flatMap(choicesOf))];
    const choices = all.length > MAX_CHOICES ? [...all.slice(0, MAX_CHOICES), "…"] : all;
    return `expected ${choices.join(" or ")}, but got ${show(value)}`;
  }
  if (keyword === "required") {
    return `the required field ${quote(message.slice(message.indexOf('"') + 1, -2), 60)} is missing`;
  }
  if (schema.not === NOTHING.not) return "no value is allowed here";

  const limit = typeof schema[keyword] === "string" ? quote(schema[keyword]) : schema[keyword];
  const expected = EXPECTATIONS[keyword]?.replace("%", () => limit);
  if (!expected) return shorten(message.replace(/\.$/, ""), 200);
  return typeof value === "number"
    ? `expected ${expected}, but got ${value}`
    : `expected ${expected}`;
}

function choicesOf({ schema }: Violation): string[] {
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (values) return values.slice(0, MAX_CHOICES + 1).map(show);
  return [schema.type ?? []]
    .flat()
    .map((type) => (type === "null" ? type : `${/^[aio]/.test(type) ? "an" : "a"} ${type}`));
}

function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(shorten(value, 40));
  if (typeof value !== "object" || value === null) return `${value}`;
  return Array.isArray(value) ? "an array" : "an object";
}

const shorten = (text: string, limit: number) => quote(text, limit).slice(1, -1);
const parentOf = ({ pointer }: Violation) => pointer.slice(0, pointer.lastIndexOf("/"));
const isUnknownField = ({ schema, via }: Violation) =>
  schema.not === NOTHING.not && (via === "additionalProperties" || via === "unevaluatedProperties");
