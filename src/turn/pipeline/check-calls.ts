import { parseJsonObject } from "../../base/json.ts";
import { programOf } from "../../protocol/call-attributes.ts";
import type { ReplyEnd, ReplyWriter } from "../backend.ts";
import { type Correction, invalidReply, unreleasedCall } from "../invalid-reply.ts";
import { HeldCall } from "./held-call.ts";
import { isValidSoFar, type JudgedCall, judgeCalls } from "./judge-calls.ts";
import type { Stage, StageContext } from "./stage.ts";

/**
 * Holds each function call until the reply has ended, then mends and validates it. The calls of a
 * reply are released or rejected together, because one may depend on another.
 */
export const checkCalls: Stage = (next, context) => {
  const calls: HeldCall[] = [];
  let announcedCount = 0;
  let keepsOrder = true;

  /**
   * Sends the held calls ahead of an item that follows them, if all are known to be valid. Otherwise
   * they wait for the end of the reply, so that they can still be mended or rejected.
   */
  function announceIfValid(): void {
    if (!keepsOrder) return;
    const held = calls.slice(announcedCount);
    keepsOrder = held.every((call) => call.isAnnounced || isValidSoFar(call, context));
    if (keepsOrder) for (const call of held) call.announce();
    announcedCount = calls.length;
  }

  return {
    openText(start) {
      announceIfValid();
      return next.openText(start);
    },

    openOther(item) {
      announceIfValid();
      return next.openOther(item);
    },

    openCall(start) {
      // A custom tool takes free text. A program's call is made by code, which waits for its output.
      const isModelJson = start.type === "function_call" && !programOf(start.attributes ?? {});
      if (!isModelJson) announceIfValid();
      if (start.type !== "function_call") return next.openCall(start);

      const call = new HeldCall(start, next);
      calls.push(call);
      if (context.rules.streamsArguments || !isModelJson) call.announce();
      return call;
    },

    end: (ending) => (calls.length === 0 ? ending : settle(calls, ending, next, context)),
  };
};

async function settle(
  calls: HeldCall[],
  ending: ReplyEnd,
  next: ReplyWriter,
  context: StageContext,
): Promise<ReplyEnd> {
  const isFinished = ending.reason === "stop";
  const judged = await judgeCalls(calls, isFinished && context.rules.mendsCalls, context);
  if (isFinished || judged.some(breaksSchema)) rejectIfInvalid(judged, next, context);

  for (const { call, text, repairs, problem } of judged) {
    const isBlank = call.text.trim() === "";
    if (problem?.isFatal || (isBlank && !isFinished)) {
      call.announce();
      continue;
    }
    if (isBlank) {
      next.repaired("arguments_empty");
      call.write(text);
    }
    for (const repair of repairs) next.repaired(repair);
    if (problem) next.repaired("invalid_call_released");
    call.release(text);
  }
  return ending;
}

/** Whether a call is whole and may still not be released, which no cut of the reply explains. */
function breaksSchema({ call, problem }: JudgedCall): boolean {
  return call.isClosed && problem?.isFatal === true && parseJsonObject(call.text) !== undefined;
}

/** Throws if a call may not be released, or if it is invalid and the model can be asked again. */
function rejectIfInvalid(judged: JudgedCall[], next: ReplyWriter, context: StageContext): void {
  const problems = judged.flatMap(({ problem }) => problem ?? []);
  for (const _ of problems) next.repaired("call_invalid");

  const worst = problems.find(({ isFatal }) => isFatal) ?? problems[0];
  if (!worst || !(worst.isFatal || context.canAskAgain())) return;

  // A history can hold broken JSON only in a wrapper, which models then copy. So it is quoted.
  const broken = judged.find(({ text }) => !parseJsonObject(text));
  if (broken?.problem) throw invalidReply(broken.problem.description, broken.text);

  const correction: Correction = {
    of: "calls",
    calls: judged.map(({ call, text, problem }) => ({
      name: call.start.name,
      namespace: call.start.namespace,
      arguments: text,
      native: call.native,
      problem: problem?.advice,
    })),
  };
  throw unreleasedCall(worst.description, worst.advice ? correction : undefined);
}
