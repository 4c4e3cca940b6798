import { isJsonObject, type JsonObject, parseJson } from "../../base/json.ts";
import { quote } from "../../protocol/errors.ts";
import type { Budget } from "./budget.ts";
import { mendSyntax } from "./mending/mend-syntax.ts";
import { mendValues } from "./mending/mend-values.ts";
import { describeViolations } from "./schema/describe-violations.ts";
import { Evaluator } from "./schema/evaluator.ts";
import type { Violation } from "./schema/violation.ts";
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
    const { schema } = this.#check;
    if (schema && this.isOpen && budget.covers(() => this.#evaluate(schema, budget))) {
      this.isOpen = false;
    }
  }

  /** Looks for a violation of the schema's cheap keywords. Finding none proves nothing. */
  checkPlainForm(budget: Budget): void {
    const { schema } = this.#check;
    if (!schema || this.verdict.problem !== UNCHECKED) return;
    budget.covers(() => {
      const violations = new Evaluator(schema, budget, "plain").violationsOf(this.#value);
      if (violations.length > 0) this.#report(violations);
    });
  }

  #evaluate(schema: JsonObject, budget: Budget): void {
    const { text, repairs } = this.#read;
    const first = new Evaluator(schema, budget, "first").violationsOf(this.#value);
    if (first.length === 0) {
      this.verdict = this.#read;
      return;
    }
    // The first violation stands if the search for all of them is stopped.
    this.#report(first);
    const evaluator = new Evaluator(schema, budget, "all");
    const violations = evaluator.violationsOf(this.#value);
    this.#report(violations);

    const mended = this.#check.mends && mendValues(text, violations, evaluator, this.#check.text);
    if (mended) this.verdict = { text: mended, repairs: [...repairs, "value_mended"] };
  }

  #report(violations: Violation[]): void {
    const subject = this.#check.isArguments ? "do not fit its schema" : "does not fit the schema";
    const reason = `${subject} ${describeViolations(violations)}`;
    this.verdict = { ...this.#read, problem: { kind: "schema", reason } };
  }
}

/** The value is undefined if the text is not JSON of the kind that the check asks for. */
function readJson({ text: given, isArguments, mends }: JsonCheck, budget: Budget | undefined) {
  const repairs = new Set<Verdict["repairs"][number]>();

  function read(text: string): { text: string; value: unknown } {
    const value = parseJson(text);
    const mended = value === undefined && mends ? mendSyntax(text, budget) : undefined;
    if (mended === undefined) return { text, value };
    repairs.add("json_mended");
    return { text: mended, value: parseJson(mended) };
  }

  let { text, value } = read(given);
  if (isArguments && mends && typeof value === "string") {
    repairs.add("arguments_decoded");
    budget?.spend(value.length >> 3);
    ({ text, value } = read(value));
  }
  if (isArguments && !isJsonObject(value)) value = undefined;
  return { text, value, repairs: [...repairs] };
}
