import { createContext, Script } from "node:vm";
import { parentPort } from "node:worker_threads";
import { Budget } from "../budget.ts";
import { PendingCheck } from "../pending-check.ts";
import type { JsonCheck, Verdict } from "../verdict.ts";

export interface Assignment {
  checks: JsonCheck[];
  /** A trial is short, and has no result unless it finishes. */
  isTrial: boolean;
}

const TRIAL_MS = 10;
/** An honest check takes long only if its text is long, so such a text gets a longer trial. */
const TRIAL_CHARACTERS_PER_MS = 100;
const WHOLE_SCHEMA_MS = 250;
const PLAIN_FORM_MS = 100;

/** A client's pattern can backtrack for ever, and only code in a `vm` script can be interrupted. */
const script = new Script("work()");
const context = createContext({});

function runWithin(timeout: number, work: () => void): void {
  context.work = work;
  try {
    script.runInContext(context, { timeout });
  } catch (error) {
    if (Object(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
  } finally {
    context.work = undefined;
  }
}

function run({ checks, isTrial }: Assignment): Verdict[] | undefined {
  // Reading the syntax is linear in the text, and has no time limit because it must be judged.
  const pending = checks.map((check) => new PendingCheck(check));

  const length = checks.reduce((sum, { text }) => sum + text.length, 0);
  const trialMs = Math.min(
    WHOLE_SCHEMA_MS,
    TRIAL_MS + Math.floor(length / TRIAL_CHARACTERS_PER_MS),
  );

  runWithin(isTrial ? trialMs : WHOLE_SCHEMA_MS, () => {
    // The cheap checks go first, so that a slow one does not leave them without time.
    if (pending.length > 1) for (const each of pending) each.checkSchema(new Budget("inline"));
    const budget = new Budget("worker");
    for (const each of pending) each.checkSchema(budget);
  });
  if (pending.some(({ isOpen }) => isOpen)) {
    if (isTrial) return undefined;
    runWithin(PLAIN_FORM_MS, () => {
      const budget = new Budget("worker");
      for (const each of pending) each.checkPlainForm(budget);
    });
  }
  return pending.map(({ verdict }) => verdict);
}

parentPort?.on("message", (assignment: Assignment) => parentPort?.postMessage(run(assignment)));
parentPort?.on("messageerror", (error) => {
  throw error;
});
