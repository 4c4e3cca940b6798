import type { Call, CallOutput } from "../../protocol/items.ts";
import type { Tool } from "../../protocol/tools.ts";
import { keyOf, toolsKnownTo } from "../tools/list-tools.ts";
import type { History } from "./entry.ts";
import type { Step } from "./steps.ts";

// A call to a tool with `async: true` may stay open while the conversation goes on.

export type IsAsync = (call: Call) => boolean;

const PENDING =
  "The call has started, and its result will come in a later message. " +
  "Do not repeat the call, and do not guess its result.";

export const isMarkedAsync: IsAsync = (call) => call.async === true;

/** Some clients replay a call without its `async` field, so its tool's declaration counts too. */
export function asyncTest(declared: Tool[], history: History): IsAsync {
  let keys: Set<string> | undefined;

  return (call) => {
    if (call.type !== "function_call" && call.type !== "custom_tool_call") return false;
    if (typeof call.async === "boolean") return call.async;
    keys ??= new Set(
      toolsKnownTo(declared, history)
        .filter(({ tool }) => tool.async === true)
        .map(keyOf),
    );
    return keys.has(keyOf(call));
  };
}

/** A placeholder output for a running call, since most engines need an output after each call. */
export function pendingOutput({ type, call_id }: Call): CallOutput {
  return {
    type: type === "custom_tool_call" ? "custom_tool_call_output" : "function_call_output",
    id: `item_${call_id}`,
    call_id,
    output: PENDING,
    status: "completed",
  };
}

/** The async calls of `older` that have no output there yet, or that have one in `later`. */
export function callsLeftOpen(older: Step[], later: Step[]): Call[] {
  const made = new Map<string, Call>();
  const open = new Set<string>();

  for (const step of older) {
    if (step.type === "input") {
      if (step.call) open.delete(step.call.call_id);
      continue;
    }
    for (const entry of step.entries) {
      if (!entry.output) continue;
      made.set(entry.item.call_id, entry.item);
      if (entry.isPending) open.add(entry.item.call_id);
    }
  }
  for (const step of later) {
    if (step.type === "input" && step.call) open.add(step.call.call_id);
  }
  return [...open].flatMap((id) => made.get(id) ?? []).map((call) => ({ ...call, async: true }));
}
