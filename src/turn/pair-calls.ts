import { ApiError } from "../protocol/errors.ts";
import { failedOutput } from "../protocol/failed-output.ts";
import { type Call, type CallOutput, type Item, isCall, isCallOutput } from "../protocol/items.ts";
import type { Entry } from "./entry.ts";
import type { CountRepair } from "./repairs.ts";

/** History in the shape that every backend renders from. */
export type Step = InputStep | ModelStep;

/** Something that the client said, other than a call's output. */
export interface InputStep {
  type: "input";
  item: Item;
}

/** One turn of the model, with the outputs of its calls, wherever in the input they arrived. */
export interface ModelStep {
  type: "model";
  /** Reasoning, messages, calls and hosted-tool items, in the order in which they were said. */
  entries: Entry[];
  /** One for each call among the entries, in the order of the calls. */
  outputs: CallOutput[];
  /** Whether the turn is part of the tool loop in progress. */
  inLoop: boolean;
}

/** What to do about a stored call that has no output. */
export type UnansweredCalls = "reject" | "interrupt";

export interface Context {
  stored: Entry[];
  input: Entry[];
}

interface Exchange {
  call: Call;
  isStored: boolean;
  output?: CallOutput;
  /** The output's place in the context. */
  answeredAt?: number;
}

export const INTERRUPTED = "The call was interrupted before it returned a result.";

/** Pairs outputs with calls by `call_id`, and groups the context into steps. */
export function pairCalls(
  context: Context,
  unanswered: UnansweredCalls,
  repaired: CountRepair,
): Step[] {
  const entries = [...context.stored, ...context.input];
  const exchanges = matchOutputs(context, "input", repaired);
  const lastUserAt = entries.findLastIndex(({ item }) => isUserMessage(item));

  const steps: Step[] = [];
  let turn: ModelStep | undefined;

  for (const entry of entries) {
    const { item } = entry;
    if (!isFromModel(item)) {
      if (!isCallOutput(item)) steps.push({ type: "input", item });
      turn = undefined;
      continue;
    }

    const exchange = exchanges.get(entry);
    // A call that was cut short never ran. It needs no output, and the model is not shown it.
    if (exchange && !exchange.output && exchange.call.status === "incomplete") continue;

    if (!turn) {
      turn = { type: "model", entries: [], outputs: [], inLoop: false };
      steps.push(turn);
    }
    turn.entries.push(entry);
    if (exchange) {
      turn.outputs.push(exchange.output ?? standInOutput(exchange, unanswered, repaired));
      turn.inLoop ||= (exchange.answeredAt ?? -1) > lastUserAt;
    }
  }
  return steps;
}

/** Refuses new items that contradict each other or the stored ones. Calls may stay unanswered. */
export function checkOutputs(context: Context, param: string): void {
  matchOutputs(context, param, () => {});
}

function matchOutputs({ stored, input }: Context, param: string, repaired: CountRepair) {
  const exchanges = new Map<Entry, Exchange>();
  const latest = new Map<string, Exchange>();

  for (const [position, entry] of [...stored, ...input].entries()) {
    const { item } = entry;
    const isStored = position < stored.length;

    if (isCall(item)) {
      const earlier = latest.get(item.call_id);
      if (earlier && !earlier.output && earlier.call.status !== "incomplete" && !isStored) {
        throw inconsistent(param, DUPLICATE_CALL, item.call_id);
      }
      const exchange = { call: item, isStored };
      exchanges.set(entry, exchange);
      latest.set(item.call_id, exchange);
    } else if (isCallOutput(item)) {
      const exchange = latest.get(item.call_id);
      if (exchange && !exchange.output) {
        exchange.output = item;
        exchange.answeredAt = position;
      } else if (isStored) {
        // Its call was deleted from the conversation, which must not end the conversation.
        repaired("output_orphaned");
      } else {
        throw inconsistent(param, exchange ? DUPLICATE_OUTPUT : NO_CALL, item.call_id);
      }
    }
  }
  return exchanges;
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

function isUserMessage(item: Item): boolean {
  return item.type === "message" && item.role === "user";
}

const CLIENT_ITEM_TYPES =
  /^(mcp_approval_response|additional_tools|configuration_update|compaction)/;

export const isFromModel = (item: Item) => !isCallOutput(item) && !isFromClient(item);

export function isFromClient(item: Item): boolean {
  return item.type === "message" ? item.role !== "assistant" : CLIENT_ITEM_TYPES.test(item.type);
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
