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

interface Exchange {
  call: Call;
  isStored: boolean;
  /** Counts the model's turns up to the one that made the call. */
  turn: number;
  isAnswered: boolean;
  /** Absent if it has none, or only one that came late. */
  output?: CallOutput;
  /** The output's place in the context. */
  answeredAt?: number;
}

interface Rules {
  /** The request's field that holds the new items. */
  param: string;
  isAsync: IsAsync;
  /** Whether a new output may lack its call, as a stored one may. */
  takesOrphans: boolean;
  repaired: CountRepair;
}

export const INTERRUPTED = "The call was interrupted before it returned a result.";

/** Pairs outputs with calls by `call_id`, and groups the context into steps. */
export function pairCalls(
  context: History,
  unanswered: UnansweredCalls,
  repaired: CountRepair,
  isAsync = isMarkedAsync,
): Step[] {
  const entries = [...context.stored, ...context.input];
  const rules = { param: "input", isAsync, takesOrphans: false, repaired };
  const { exchanges, late } = matchOutputs(context, rules);
  const lastUserAt = entries.findLastIndex(({ item }) => isShownAsUser(item));

  const steps: Step[] = [];
  let turn: ModelStep | undefined;

  for (const [position, entry] of entries.entries()) {
    const { item } = entry;
    if (!isFromModel(item)) {
      if (late.has(entry)) steps.push({ type: "input", item, call: late.get(entry) });
      else if (!isCallOutput(item))
        steps.push({ type: "input", item: asNotice(item), isToolOutput: isStandaloneOutput(item) });
      turn = undefined;
      continue;
    }

    const exchange = exchanges.get(entry);
    if (exchange && !exchange.isAnswered && needsNoOutput(exchange.call)) continue;

    if (!turn) {
      turn = { type: "model", entries: [], inLoop: false };
      steps.push(turn);
    }
    if (!exchange) {
      turn.entries.push(entry);
    } else if (exchange.output || !isAsync(exchange.call)) {
      const output = exchange.output ?? standInOutput(exchange, unanswered, repaired);
      turn.entries.push({ item: exchange.call, native: entry.native, output });
      turn.inLoop ||= (exchange.answeredAt ?? -1) > lastUserAt;
    } else {
      const call = { ...exchange.call, async: true };
      const output = pendingOutput(call);
      turn.entries.push({ item: call, native: entry.native, output, isPending: true });
      turn.inLoop ||= position > lastUserAt;
    }
  }
  return steps;
}

/**
 * Refuses new items that contradict each other or the stored ones. As in OpenAI's conversations, a
 * call may lack its output, and an output its call.
 */
export function checkOutputs(context: History, param: string): void {
  matchOutputs(context, { param, isAsync: isMarkedAsync, takesOrphans: true, repaired() {} });
}

function matchOutputs(
  { stored, input }: History,
  { param, isAsync, takesOrphans, repaired }: Rules,
) {
  const exchanges = new Map<Entry, Exchange>();
  const late = new Map<Entry, Call>();
  const latest = new Map<string, Exchange>();
  let turn = 0;
  let isInTurn = false;

  for (const [position, entry] of [...stored, ...input].entries()) {
    const { item } = entry;
    const isStored = position < stored.length;
    const isModels = isFromModel(item);
    if (isModels && !isInTurn) turn++;
    isInTurn = isModels;

    if (isCall(item)) {
      const earlier = latest.get(item.call_id);
      if (earlier && !earlier.isAnswered && !needsNoOutput(earlier.call) && !isStored) {
        throw inconsistent(param, DUPLICATE_CALL, item.call_id);
      }
      const exchange = { call: item, isStored, turn, isAnswered: false };
      exchanges.set(entry, exchange);
      latest.set(item.call_id, exchange);
    } else if (isCallOutput(item)) {
      const exchange = latest.get(item.call_id);
      if (exchange && (exchange.isAnswered || exchange.turn < turn) && isAsync(exchange.call)) {
        // As at OpenAI, an async call may have several outputs, and the model sees them all.
        exchange.isAnswered = true;
        late.set(entry, exchange.call);
      } else if (exchange && !exchange.isAnswered) {
        exchange.isAnswered = true;
        exchange.output = item;
        exchange.answeredAt = position;
      } else if (isStored || (takesOrphans && !exchange)) {
        // Its call was deleted from the conversation or never added, which must not end that.
        repaired("output_orphaned");
      } else {
        throw inconsistent(param, exchange ? DUPLICATE_OUTPUT : NO_CALL, item.call_id);
      }
    }
  }
  return { exchanges, late };
}

/**
 * A call that was cut short never ran, and a client has no output for one that the upstream ran. The
 * model is not shown either without an output.
 */
function needsNoOutput({ status, execution, environment }: Call): boolean {
  const isInContainer = (typeOf(environment) ?? "local") !== "local";
  return status === "incomplete" || execution === "server" || isInContainer;
}

function standInOutput(
  { call, isStored }: Exchange,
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
