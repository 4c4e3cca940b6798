import type { Usage } from "../../protocol/response.ts";
import type { ModelCall, ReplyEnd, ReplyWriter } from "../backend.ts";
import type { ReplyRules } from "../reply-rules.ts";
import type { CallableTools } from "../tools/callable-tools.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { HostedRound } from "./hosted-calls.ts";

/**
 * A step between a backend and the builder. It is called once for each attempt, with the writer of
 * the stage after it. It returns undefined if it has nothing to do for this attempt.
 */
export type Stage = (next: ReplyWriter, context: StageContext) => StageHandlers | undefined;

/** An `open` method that a stage leaves out passes its items on unchanged. */
export interface StageHandlers
  extends Partial<Pick<ReplyWriter, "openText" | "openCall" | "openOther">> {
  /** Runs when the backend has finished. It may change the ending, or throw to fail the attempt. */
  end?(ending: ReplyEnd): ReplyEnd | Promise<ReplyEnd>;
  stop?: EarlyStop;
}

/** Lets a stage end a reply that the model has not finished. */
export interface EarlyStop {
  /** When this aborts, the backend is aborted too. */
  signal: AbortSignal;
  ending: ReplyEnd;
  /** Whether `ending` holds already, though the backend is left to run on and report its usage. */
  hasEnded?(): boolean;
}

export interface StageContext {
  call: ModelCall;
  rules: ReplyRules;
  tools: CallableTools;
  /** Present when the client's tools were lowered to functions for this upstream. */
  toolbox: Toolbox | undefined;
  /** Present when the request has tools that Callsign runs itself. */
  round: HostedRound | undefined;
  /** Present when the client can steer. It says whether a steer is waiting. */
  isSteered: (() => boolean) | undefined;
  /** Whether a client sees the reply while it is being written. */
  isStreamed: boolean;
  outputStarted(): void;
  /** Is told what the backend has used, before any stage can reject the reply. */
  noteUsage(usage: Usage | undefined): void;
  /** Counts the tokens of a call's prompt. Returns undefined where that cannot be done exactly. */
  countTokens(call: ModelCall): Promise<number | undefined>;
  /** Whether the model would be asked again if `end` threw an `InvalidReplyError`. */
  canAskAgain(): boolean;
}
