import { quote } from "../../protocol/errors.ts";
import { argumentsProblem } from "../invalid-reply.ts";
import type { Repair } from "../repairs.ts";
import type { CallableTool } from "../tools/callable-tools.ts";
import {
  checkJson,
  isPlainlyValid,
  type JsonCheck,
  type Verdict,
} from "../validation/check-json.ts";
import type { HeldCall } from "./held-call.ts";
import type { StageContext } from "./stage.ts";

const MAX_LISTED_NAMES = 40;

/** What mending and validation have made of one call. */
export interface JudgedCall {
  call: HeldCall;
  /** The arguments to release. */
  text: string;
  repairs: Repair[];
  problem?: CallProblem;
}

export interface CallProblem {
  /** Completes the sentence "The model …". */
  description: string;
  /** What the model is told. Undefined if the model is not at fault. */
  advice: string | undefined;
  /** The call may not be released. Other problems are left to the client, which tells the model. */
  isFatal: boolean;
}

/** Validates calls against their tools. With `mends`, it first mends those that have not been sent. */
export async function judgeCalls(
  calls: HeldCall[],
  mends: boolean,
  context: StageContext,
): Promise<JudgedCall[]> {
  const found = calls.map((call) => ({ call, tool: context.tools.find(call.start) }));
  const verdicts = await checkJson(
    found.map(({ call, tool }) => checkFor(call, tool, mends && !call.isAnnounced)),
  );

  return found.map(({ call, tool }, index) => {
    const verdict = verdicts[index];
    if (!verdict) throw new Error("Every check has a verdict");
    const problem =
      problemWithArguments(call, verdict, tool) ??
      (tool ? undefined : problemWithName(call, context));
    return { call, text: verdict.text, repairs: verdict.repairs, problem };
  });
}

/** Whether a call's arguments are already whole and valid, if that can be told without waiting. */
export function isValidSoFar(call: HeldCall, { tools }: StageContext): boolean {
  const tool = tools.find(call.start);
  const check = { ...checkFor(call, tool, false), text: call.text };
  return !tool?.problemWith?.(call.text) && isPlainlyValid(check);
}

function checkFor(call: HeldCall, tool: CallableTool | undefined, mends: boolean): JsonCheck {
  // Engines send no arguments for a function without parameters, but clients need an object.
  const text = call.text.trim() === "" ? "{}" : call.text;
  return { text, schema: tool?.schema, isArguments: true, mends };
}

function problemWithArguments(
  call: HeldCall,
  { text, problem }: Verdict,
  tool: CallableTool | undefined,
): CallProblem | undefined {
  const problemOf = (reason: string | undefined, isFatal: boolean) =>
    reason === undefined
      ? undefined
      : {
          description: argumentsProblem(call.start.name, reason),
          advice: `The call was not run, because it has arguments that ${reason}. Call the tool again with corrected arguments.`,
          isFatal,
        };

  if (problem?.kind === "syntax") return problemOf(problem.reason, true);
  if (!call.isClosed) return problemOf("were never finished", true);
  if (tool?.problemWith) return problemOf(tool.problemWith(text), true);

  const isStrict = tool?.declaration?.strict === true;
  if (problem?.kind !== "unchecked") return problemOf(problem?.reason, isStrict);
  // Only `strict` promises a check, so no other call is held up by one that ran out of time.
  const description = argumentsProblem(call.start.name, problem.reason);
  return isStrict ? { description, advice: undefined, isFatal: true } : undefined;
}

/** The problem with a call that names no tool, if the model has some function to call instead. */
function problemWithName(
  { start }: HeldCall,
  { call, round }: StageContext,
): CallProblem | undefined {
  const names = call.tools.flatMap((tool) => (tool.type === "function" ? tool.name : []));
  // Past the limit on hosted calls, their functions are no longer offered.
  if (names.length === 0 || round?.functions.has(start.name)) return undefined;

  const listed =
    names.length > MAX_LISTED_NAMES ? "the tools that you were given" : names.join(", ");
  const advice = `The call was not run, because no tool is named ${quote(start.name)}. Use one of ${listed}.`;
  return { description: "called a tool that it was not offered", advice, isFatal: false };
}
