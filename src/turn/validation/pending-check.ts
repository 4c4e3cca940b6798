import { isJsonObject, parseJson } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import { type Budget, finishesInBudget, weightOf } from "./budget.ts";
import { mendSyntax } from "./mending/mend-syntax.ts";
import { mendValues } from "./mending/mend-values.ts";
import { describeViolations } from "./schema/describe-violations.ts";
import { NormalizedSchema } from "./schema/normalize.ts";
import { type Violation, violationsOf } from "./schema/violations.ts";
import type { JsonCheck, Verdict } from "./verdict.ts";

const UNCHECKED = { kind: "unchecked", reason: "could not be checked in time" } as const;

/**
 * One check, whose syntax has been judged and whose schema may still be open. Work on the schema
 * can be stopped at any point, so `verdict` always holds what is known so far.
 */
export class PendingCheck {
  verdict: Verdict;
  /** Whether more work on the schema could change the verdict. */
  isOpen: boolean;
  readonly #check: JsonCheck;
  /** The text and the repairs after its syntax was mended. */
  readonly #read: Verdict;
  readonly #value: unknown;

  constructor(check: JsonCheck, budget?: Budget) {
    const { value, ...read } = readJson(check, budget);
    this.#check = check;
    this.#read = read;
    this.#value = value;
    this.isOpen = value !== undefined && check.schema !== undefined;

    if (value === undefined) {
      const reason = check.isArguments
        ? "are not a whole JSON object"
        : `is not JSON: ${quote(check.text)}`;
      this.verdict = { text: check.text, repairs: [], problem: { kind: "syntax", reason } };
    } else {
      this.verdict = check.schema ? { ...read, problem: UNCHECKED } : read;
    }
  }

  /** Validates the value against the whole schema, and mends it if that makes it fit. */
  checkSchema(budget: Budget): void {
    if (this.isOpen) this.isOpen = !finishesInBudget(() => this.#evaluate(budget));
  }

  /** Looks for a violation of the schema's cheap keywords. Finding none proves nothing. */
  checkPlainForm(budget: Budget): void {
    if (this.verdict.problem === UNCHECKED)
      finishesInBudget(() => this.#reportViolations(budget, true));
  }

  /** Reports the first violation and returns the schema as it was read, unless the value fits. */
  #reportViolations(budget: Budget, isPlain: boolean): NormalizedSchema | undefined {
    budget.spend(this.#read.text.length >> 4);
    const weight = weightOf(this.#read.text);
    budget.spend(weight);
    const options = { isPlain, hasRoundedNumbers: hasRoundedNumbers(this.#value) };
    const schema = new NormalizedSchema(this.#check.schema ?? {}, budget, options);

    budget.spend(schema.size * weight);
    const violations = violationsOf(this.#value, schema.root, budget, true);
    if (violations.length === 0) return undefined;
    this.#report(violations);
    return schema;
  }

  #evaluate(budget: Budget): void {
    const { text, repairs } = this.#read;
    const schema = this.#reportViolations(budget, false);
    if (!schema) {
      this.verdict = this.#read;
      return;
    }
    // The first violation stands if the search for all of them is stopped.
    budget.spend(schema.size * weightOf(text));
    const violations = violationsOf(this.#value, schema.root, budget);
    this.#report(violations);

    const texts = { text, original: this.#check.text };
    // An answer's values are the model's word to the user, and are left as they are.
    const { mends, isArguments } = this.#check;
    const mended = mends && isArguments && mendValues(texts, violations, schema, budget);
    if (mended) this.verdict = { text: mended, repairs: [...repairs, "value_mended"] };
  }

  #report(violations: Violation[]): void {
    const subject = this.#check.isArguments ? "do not fit its schema" : "does not fit the schema";
    const reason = `${subject} ${describeViolations(violations)}`;
    this.verdict = { ...this.#read, problem: { kind: "schema", reason } };
  }
}

/** Whether parsing may have rounded a number, so that it no longer says what its text did. */
function hasRoundedNumbers(root: unknown): boolean {
  const queue = [root];
  for (const value of queue) {
    if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) return true;
    if (typeof value === "object" && value)
      for (const each of Object.values(value)) queue.push(each);
  }
  return false;
}

/** The value is undefined if the text is not JSON of the kind that the check asks for. */
function readJson({ text: given, isArguments, mends }: JsonCheck, budget: Budget | undefined) {
  const repairs = new Set<Verdict["repairs"][number]>();

  function read(text: string): { text: string; value: unknown } {
    const value = parseJson(text);
    if (value !== undefined || !mends) return { text, value };
    budget?.spend(text.length);
    const mended = mendSyntax(text);
    if (mended === undefined) return { text, value };
    repairs.add("json_mended");
    return { text: mended, value: parseJson(mended) };
  }

  let { text, value } = read(given);
  if (isArguments && mends && typeof value === "string") {
    repairs.add("arguments_decoded");
    budget?.spend(weightOf(value));
    ({ text, value } = read(value));
  }
  if (isArguments && !isJsonObject(value)) value = undefined;
  return { text, value, repairs: [...repairs] };
}
