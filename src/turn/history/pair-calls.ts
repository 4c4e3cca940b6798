import { typeOf } from "../../base/zod-schemas.ts";
import { ApiError } from "../../protocol/errors.ts";
import { failedOutput } from "../../protocol/failed-output.ts";
import {
  type Call,
  type CallOutput,
  type Item,
  isCall,
  isCallOutput,
  isFromModel,
  isStandaloneOutput,
} from "../../protocol/items.ts";
import type { CountRepair } from "../repairs.ts";
import { type IsAsync, isMarkedAsync, pendingOutput } from "./async-calls.ts";
import type { Entry, History } from "./entry.ts";
import { asNotice } from "./notices.ts";
import type { ModelStep, Step } from "./steps.ts";

/** What to do about a stored call that has no output. */
export type UnansweredCalls = "reject" | "interrupt";

interface CallState {
  call: Call;
  isStored: boolean;
  /** The number of the model's reply that made the call. */
  reply: number;
  isAnswered: boolean;
  /** Absent if the call has no output, or only one that came after the model had gone on. */
  output?: CallOutput;
  /** The output's position in the history. */
  answeredAt?: number;
}

/** Who wrote an item. For a call, which the model wrote, it is what is known of its output. */
type Side = "client" | "output" | "model" | CallState;

interface MatchOptions {
  /** The request's field that holds the new items. */
  param: string;
  isAsync: IsAsync;
  /** Whether a new output may lack its call, as a stored one may. */
  takesOrphans: boolean;
  repaired: CountRepair;
}

export const INTERRUPTED = "The call was interrupted before it returned a result.";

/** Pairs outputs with calls by `call_id`, and groups the history into steps. */
export function pairCalls(
  history: History,
  unanswered: UnansweredCalls,
  repaired: CountRepair,
  isAsync = isMarkedAsync,
): Step[] {
  const rules = { param: "input", isAsync, takesOrphans: false, repaired };
  const { entries, sides, late } = matchOutputs(history, rules);
  const lastUserAt = entries.findLastIndex(({ item }) => isShownAsUser(item));

  const steps: Step[] = [];
  let reply: ModelStep | undefined;
  let position = -1;

  for (const entry of entries) {
    const { item } = entry;
    const side = sides[++position];
    if (side === "client" || side === "output") {
      if (side === "client")
        steps.push({ type: "input", item: asNotice(item), isToolOutput: isStandaloneOutput(item) });
      else if (late.has(entry)) steps.push({ type: "input", item, call: late.get(entry) });
      reply = undefined;
      continue;
    }

    const state = side === "model" ? undefined : side;
    if (state && !state.isAnswered && needsNoOutput(state.call)) continue;

    if (!reply) {
      reply = { type: "model", entries: [], inLoop: false };
      steps.push(reply);
    }
    if (!state) {
      reply.entries.push(entry);
    } else if (state.output || !isAsync(state.call)) {
      const output = state.output ?? interruptedOutput(state, unanswered, repaired);
      reply.entries.push({ item: state.call, native: entry.native, output });
      reply.inLoop ||= (state.answeredAt ?? -1) > lastUserAt;
    } else {
      const call = { ...state.call, async: true };
      const output = pendingOutput(call);
      reply.entries.push({ item: call, native: entry.native, output, isPending: true });
      reply.inLoop ||= position > lastUserAt;
    }
  }
  return steps;
}

/**
 * Refuses new items that contradict each other or the stored ones. As in OpenAI's conversations, a
 * call may lack its output, and an output its call.
 */
export function checkOutputs(history: History, param: string): void {
  matchOutputs(history, { param, isAsync: isMarkedAsync, takesOrphans: true, repaired() {} });
}

function matchOutputs(
  { stored, input }: History,
  { param, isAsync, takesOrphans, repaired }: MatchOptions,
) {
  const entries = stored.concat(input);
  const sides: Side[] = [];
  const late = new Map<Entry, Call>();
  const latest = new Map<string, CallState>();
  let reply = 0;
  let isInReply = false;

  for (const entry of entries) {
    const { item } = entry;
    const position = sides.length;
    const isStored = position < stored.length;
    const isModels = isFromModel(item);
    if (isModels && !isInReply) reply++;
    isInReply = isModels;

    if (isModels && isCall(item)) {
      const earlier = latest.get(item.call_id);
      if (earlier && !earlier.isAnswered && !needsNoOutput(earlier.call) && !isStored) {
        throw inconsistent(param, DUPLICATE_CALL, item.call_id);
      }
      const state = { call: item, isStored, reply, isAnswered: false };
      sides.push(state);
      latest.set(item.call_id, state);
    } else if (!isModels && isCallOutput(item)) {
      sides.push("output");
      const state = latest.get(item.call_id);
      if (state && (state.isAnswered || state.reply < reply) && isAsync(state.call)) {
        // As at OpenAI, an async call may have several outputs, and the model sees them all.
        state.isAnswered = true;
        late.set(entry, state.call);
      } else if (state && !state.isAnswered) {
        state.isAnswered = true;
        state.output = item;
        state.answeredAt = position;
      } else if (isStored || (takesOrphans && !state)) {
        // The output's call was deleted or never added, which must not make the conversation
        // unusable.
        repaired("output_orphaned");
      } else {
        throw inconsistent(param, state ? DUPLICATE_OUTPUT : NO_CALL, item.call_id);
      }
    } else {
      sides.push(isModels ? "model" : "client");
    }
  }
  return { entries, sides, late };
}

/**
 * A call that was cut never ran, and a client has no output for a call that the upstream ran.
 * Either kind is left out of the prompt unless it has an output.
 */
function needsNoOutput({ status, execution, environment }: Call): boolean {
  const isInContainer = (typeOf(environment) ?? "local") !== "local";
  return status === "incomplete" || execution === "server" || isInContainer;
}

function interruptedOutput(
  { call, isStored }: CallState,
  unanswered: UnansweredCalls,
  repaired: CountRepair,
): CallOutput {
  if (unanswered === "reject" || !isStored) throw inconsistent("input", NO_OUTPUT, call.call_id);

  repaired("call_interrupted");
  return failedOutput(call, INTERRUPTED);
}

function isShownAsUser(item: Item): boolean {
  if (item.type === "message") return item.role === "user";
  return item.type === "agent_message" || isStandaloneOutput(item);
}

// The first sentences are OpenAI's, because clients and their users search for those words.
const NO_CALL = (id: string) =>
  `No tool call found for function call output with call_id ${id}. Use the call's 'call_id', ` +
  "not its 'id', and send the call too or continue the response or conversation that holds it.";

const NO_OUTPUT = (id: string) =>
  `No tool output found for function call ${id}. Send an output with this call_id.`;

const DUPLICATE_OUTPUT = (id: string) =>
  `The call with call_id ${id} already has an output. Send one output for each call.`;

const DUPLICATE_CALL = (id: string) =>
  `Two unanswered calls have the call_id ${id}. Give each call its own.`;

function inconsistent(param: string, describe: (id: string) => string, id: string): ApiError {
  return new ApiError("inconsistentItems", describe(id), { param });
}
