import type { Backend, ModelCall, ReplyEnd, ReplyWriter } from "../backend.ts";
import { checkAnswer } from "./check-answer.ts";
import { checkCalls } from "./check-calls.ts";
import { citeFiles } from "./cite-files.ts";
import { citePages } from "./cite-pages.ts";
import { detectCuts } from "./detect-cuts.ts";
import { routeHostedCalls } from "./hosted-calls.ts";
import { mendNames } from "./mend-names.ts";
import { recoverCalls } from "./recover-calls.ts";
import { refuseEmptyReply } from "./refuse-empty.ts";
import { restoreCalls } from "./restore-calls.ts";
import type { EarlyStop, Stage, StageContext, StageHandlers } from "./stage.ts";
import { stopWhenSteered } from "./steering.ts";
import { stopLoops } from "./stop-loops.ts";
import { stopAtSequences } from "./stop-sequences.ts";
import { enforceToolPolicy } from "./tool-policy.ts";

/** The stages that every reply passes, in order from the backend to the builder. */
const STAGES: Stage[] = [
  noteFirstOutput,
  stopLoops,
  stopWhenSteered,
  recoverCalls,
  stopAtSequences,
  mendNames,
  detectCuts,
  enforceToolPolicy,
  citeFiles,
  checkAnswer,
  citePages,
  refuseEmptyReply,
  checkCalls,
  restoreCalls,
  routeHostedCalls,
];

/** Has the backend generate a reply, and passes that through every stage to `destination`. */
export async function runPipeline(
  backend: Backend,
  context: StageContext,
  destination: ReplyWriter,
): Promise<ReplyEnd> {
  const { accepted, repaired, backlog } = destination;
  const active: StageHandlers[] = [];
  const stops: EarlyStop[] = [];
  let reply = destination;

  for (const stage of STAGES.toReversed()) {
    const handlers = stage(reply, context);
    if (!handlers) continue;
    const {
      openText = reply.openText,
      openCall = reply.openCall,
      openOther = reply.openOther,
    } = handlers;
    reply = { openText, openCall, openOther, accepted, repaired, backlog };
    if (handlers.stop) stops.push(handlers.stop);
    active.unshift(handlers);
  }

  const { call } = context;
  let ending = await (stops.length === 0
    ? backend.generate(call, reply)
    : generateUntil(stops, backend, call, reply));
  context.noteUsage(ending.usage);
  for (const { end } of active) if (end) ending = await end(ending);
  return ending;
}

/** A stage that stops the reply aborts the backend, and decides how the reply has ended. */
async function generateUntil(
  stops: EarlyStop[],
  backend: Backend,
  call: ModelCall,
  reply: ReplyWriter,
): Promise<ReplyEnd> {
  const earlyEnd = () => stops.find((stop) => stop.signal.aborted || stop.hasEnded?.())?.ending;
  const signal = AbortSignal.any([call.signal, ...stops.map((stop) => stop.signal)]);
  try {
    const ending = earlyEnd() ?? (await backend.generate({ ...call, signal }, reply));
    const early = earlyEnd();
    return early ? { usage: ending.usage, serviceTier: ending.serviceTier, ...early } : ending;
  } catch (error) {
    const ending = earlyEnd();
    if (!ending) throw error;
    return ending;
  }
}

/** Tells failover that the worker is alive, so that the attempt is no longer moved elsewhere. */
function noteFirstOutput(next: ReplyWriter, { outputStarted }: StageContext): StageHandlers {
  function noting<Start, Writer>(open: (start: Start) => Writer) {
    return (start: Start) => {
      outputStarted();
      return open(start);
    };
  }
  return {
    openText: noting(next.openText),
    openCall: noting(next.openCall),
    openOther: noting(next.openOther),
  };
}
