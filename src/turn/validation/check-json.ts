import { Budget, finishesInBudget, weightOf } from "./budget.ts";
import { PendingCheck } from "./pending-check.ts";
import type { JsonCheck, Verdict } from "./verdict.ts";

export type { JsonCheck, Verdict };

/**
 * Validates the calls or the answer of one reply, and mends them where nothing is lost. All checks
 * share one budget and one time limit. The answer is synchronous if the budget of the main thread
 * covers them. The promise never rejects for anything that a text or a schema holds.
 */
export function checkJson(checks: JsonCheck[]): Verdict[] | Promise<Verdict[]> {
  const budget = new Budget("inline");
  const verdicts = checks.map((check) => checkInline(check, budget));
  return verdicts.every((verdict) => verdict !== undefined)
    ? verdicts
    : finishOnThread(checks, verdicts);
}

/** True only if the text is valid as it is and that could be shown cheaply, without waiting. */
export function isPlainlyValid(check: JsonCheck): boolean {
  const verdict = checkInline({ ...check, mends: false }, new Budget("inline"));
  return verdict !== undefined && !verdict.problem;
}

function checkInline(check: JsonCheck, budget: Budget): Verdict | undefined {
  let verdict: Verdict | undefined;
  finishesInBudget(() => {
    // `JSON.parse` is quick on long strings but slow on many values, and counting them takes time.
    budget.spend(check.text.length >> 4);
    budget.spend(weightOf(check.text));
    const pending = new PendingCheck(check, budget);
    pending.checkSchema(budget);
    if (!pending.isOpen) verdict = pending.verdict;
  });
  return verdict;
}

async function finishOnThread(checks: JsonCheck[], known: (Verdict | undefined)[]) {
  const { checkOnThread } = await import("./thread/validation-thread.ts");
  const answers = (await checkOnThread(checks.filter((_, at) => !known[at])))?.values();
  const budget = new Budget("inline");
  return checks.map((check, at) => known[at] ?? answers?.next().value ?? checkPlain(check, budget));
}

/** Stands in for a thread that is too busy or has crashed. The syntax is judged in any case. */
function checkPlain(check: JsonCheck, budget: Budget): Verdict {
  const pending = new PendingCheck({
    ...check,
    mends: check.mends && finishesInBudget(() => budget.spend(check.text.length)),
  });
  pending.checkPlainForm(budget);
  return pending.verdict;
}
