import { parseJsonObject } from "../../base/json.ts";
import { programOf } from "../../protocol/call-attributes.ts";
import type { ReplyEnd, ReplyWriter } from "../backend.ts";
import { type Correction, invalidCall, invalidReply } from "../invalid-reply.ts";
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

  /** Valid calls go out before an item that follows them, so that the items keep their order. */
  function announceValid(): void {
    for (let call = calls[announcedCount]; call; call = calls[++announcedCount]) {
      if (!call.isAnnounced && !isValidSoFar(call, context)) return;
      call.announce();
    }
  }

  return {
    openText(start) {
      announceValid();
      return next.openText(start);
    },

    openOther(item) {
      announceValid();
      return next.openOther(item);
    },

    openCall(start) {
      // A custom tool takes free text. A program's call is made by code, which waits for its output.
      const isModelJson = start.type === "function_call" && !programOf(start.attributes ?? {});
      if (!isModelJson) announceValid();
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
  const invalid = judged.filter(({ problem }) => problem);
  for (const _ of invalid) next.repaired("call_invalid");

  const fatal = invalid.find(({ problem }) => problem?.isFatal);
  const rejected = fatal ?? (invalid.length > 0 && context.canAskAgain() ? invalid[0] : undefined);
  if (!rejected) return;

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
  const reason = rejected.problem?.reason;
  throw reason
    ? invalidCall(rejected.call.start.name, reason, correction)
    : invalidReply("called a tool that it was not offered", correction);
}
