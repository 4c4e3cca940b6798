import { JsonNesting } from "../../base/json.ts";
import { measureJson } from "../../base/sliced-json.ts";
import { TimeSlicer } from "../../base/time-slicer.ts";
import type { FunctionCall, InputItem } from "../../protocol/items.ts";
import { checkJsonShape, type Limits } from "../../protocol/limits.ts";
import { type MemoryAccount, sizeInMemory } from "../memory.ts";
import type { CountRepair } from "../repairs.ts";
import type { Entry, History } from "./entry.ts";

// A call's arguments are JSON inside a string, which the limits on a body do not see. Backends parse
// them, and so do engines, so they are measured here first.

/** This much is shown of arguments that are too deep or too dense to be parsed. */
const EXCERPT_LENGTH = 1000;

/** The calls of a history share `limits.option_values`. One with this few values always fits. */
const FEW_VALUES = 8;

/** Longer arguments are measured in slices. */
const SHORT_LENGTH = 16 * 1024;

/** A history that is cached has the same items in each turn, and they are measured once. */
const SHAPES = new WeakMap<FunctionCall, JsonNesting>();

export function hasFunctionCalls({ stored, input }: History): boolean {
  const isFunctionCall = ({ item }: Entry) => item.type === "function_call";
  return stored.some(isFunctionCall) || input.some(isFunctionCall);
}

/**
 * Refuses new calls whose arguments are past a body's limits. Brackets that never close are not
 * refused: a model that was cut off may have written them, and a client sends that back for ever.
 */
export async function checkArguments(items: InputItem[], limits: Limits, param: string) {
  await measureAll(items, (call, shape) => {
    if (!shape.closed) return;
    checkJsonShape(shape, limits, `The JSON in the arguments of call ${call.call_id}`, param);
  });
}

/**
 * Returns a history whose arguments are all safe to parse. The others are wrapped as text, so that
 * a call which is already stored does not end its conversation.
 */
export async function limitArguments(
  history: History,
  { limits, memory }: { limits: Limits; memory: MemoryAccount },
  repaired: CountRepair,
): Promise<History> {
  const wrapped = new Map<InputItem, string>();
  let values = 0;

  const items = [...history.stored, ...history.input].map(({ item }) => item);
  await measureAll(items, (call, shape) => {
    const text = call.arguments;
    if (shape.deepest > limits.json_depth || shape.values > limits.json_values) {
      wrapped.set(call, text.length > EXCERPT_LENGTH ? `${text.slice(0, EXCERPT_LENGTH)}…` : text);
    } else if (shape.values > FEW_VALUES && values + shape.values > limits.option_values) {
      wrapped.set(call, text);
    } else {
      values += shape.values;
    }
  });
  await memory.reserve(sizeInMemory(0, values));
  if (wrapped.size === 0) return history;

  repaired("history_arguments_invalid");
  function wrap(entry: Entry): Entry {
    const { item } = entry;
    const text = wrapped.get(item);
    if (text === undefined || item.type !== "function_call") return entry;
    return { ...entry, item: { ...item, arguments: JSON.stringify({ invalid_json: text }) } };
  }
  return { stored: history.stored.map(wrap), input: history.input.map(wrap) };
}

async function measureAll(
  items: InputItem[],
  measured: (call: FunctionCall, shape: JsonNesting) => void,
): Promise<void> {
  const slicer = new TimeSlicer();
  for (const item of items) {
    if (item.type !== "function_call") continue;
    let shape = SHAPES.get(item);
    if (!shape) {
      const text = item.arguments;
      shape =
        text.length > SHORT_LENGTH ? await measureJson(text, slicer) : new JsonNesting().feed(text);
      SHAPES.set(item, shape);
      if (slicer.isExhausted) await slicer.yield();
    }
    measured(item, shape);
  }
}
