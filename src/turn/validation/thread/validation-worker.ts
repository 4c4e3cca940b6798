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
const WHOLE_SCHEMA_MS = 250;
const PLAIN_FORM_MS = 100;

/** A client's pattern can backtrack for ever, and only code in a `vm` script can be interrupted. */
const script = new Script("work()");
const context = createContext({});

function finishesWithin(timeout: number, work: () => void): boolean {
  context.work = work;
  try {
    script.runInContext(context, { timeout });
    return true;
  } catch (error) {
    if (Object(error).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  } finally {
    context.work = undefined;
  }
}

function run({ checks, isTrial }: Assignment): Verdict[] | undefined {
  // Reading the syntax is linear in the text, and has no time limit because it must be judged.
  const pending = checks.map((check) => new PendingCheck(check));

  const runAll = (timeout: number, step: "checkSchema" | "checkPlainForm") =>
    finishesWithin(timeout, () => {
      const budget = new Budget("worker");
      for (const each of pending) budget.covers(() => each[step](budget));
    });

  const limit = (milliseconds: number) => (isTrial ? TRIAL_MS : milliseconds);
  if (!runAll(limit(WHOLE_SCHEMA_MS), "checkSchema") && isTrial) return undefined;
  if (pending.some(({ verdict }) => verdict.problem?.kind === "unchecked")) {
    if (!runAll(limit(PLAIN_FORM_MS), "checkPlainForm") && isTrial) return undefined;
  }
  return pending.map(({ verdict }) => verdict);
}

parentPort?.on("message", (assignment: Assignment) => parentPort?.postMessage(run(assignment)));
parentPort?.on("messageerror", (error) => {
  throw error;
});
