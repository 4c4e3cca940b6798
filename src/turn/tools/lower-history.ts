import { attributesOf } from "../../protocol/call-attributes.ts";
import {
  type Call,
  type CallOutput,
  type FunctionCall,
  type FunctionCallOutput,
  isCallOutput,
  type OtherItem,
} from "../../protocol/items.ts";
import { lateOutputNotice } from "../history/notices.ts";
import type { InputStep, ModelStep, Step, StepEntry } from "../history/steps.ts";
import type { CountRepair } from "../repairs.ts";
import { BUILT_IN_TOOLS } from "./built-in-tools.ts";
import { PORTABLE_NAME } from "./function-names.ts";
import { plainToolType, toolsLoadedBy } from "./list-tools.ts";
import type { Toolbox } from "./toolbox.ts";

/** Rewrites past calls and outputs as those of the functions that their tools are offered as. */
export function lowerHistory(steps: Step[], toolbox: Toolbox, repaired: CountRepair): Step[] {
  if (steps.every((step) => isLowered(step, toolbox))) return steps;

  // An async call may have any number of outputs.
  const names = new Map<Call, string>();

  return steps.flatMap((step): Step[] => {
    if (step.type === "model") return [lowerTurn(step, toolbox, repaired)];
    const { item, call } = step;
    if (call && isCallOutput(item)) {
      const name = names.get(call) ?? lowerCall(call, toolbox, () => {})?.name ?? call.type;
      names.set(call, name);
      return [{ type: "input", item: lateOutputNotice(call, name, item), isToolOutput: true }];
    }
    // An `additional_tools` item is dropped, because its tools are among those that are offered.
    return addsTools(step) ? [] : [step];
  });
}

function addsTools({ item }: InputStep): boolean {
  return item.type === "additional_tools";
}

function isLowered(step: Step, toolbox: Toolbox): boolean {
  if (step.type === "input") return !addsTools(step) && !step.call;
  return step.entries.every(
    (entry) =>
      !entry.output ||
      (!entry.isPending &&
        entry.output.type === "function_call_output" &&
        isPlainCall(entry.item, toolbox)),
  );
}

function isPlainCall(call: Call, toolbox: Toolbox): boolean {
  return (
    call.type === "function_call" &&
    call.status === "completed" &&
    call.namespace === undefined &&
    toolbox.nameOf(call) === call.name
  );
}

function lowerTurn(step: ModelStep, toolbox: Toolbox, repaired: CountRepair): ModelStep {
  const entries = step.entries.map((entry): StepEntry => {
    if (!entry.output) return entry;
    // `isPending` is left out, so that a running call's placeholder is shown as its output.
    const { item, native, output } = entry;
    const call = lowerCall(item, toolbox, repaired);
    return call
      ? { item: call, native, output: lowerOutput(output, toolbox) }
      : { item, native, output };
  });
  return { ...step, entries };
}

/** Returns undefined for a call that has no form as a function, such as a `computer_call`. */
function lowerCall(call: Call, toolbox: Toolbox, repaired: CountRepair): FunctionCall | undefined {
  const { id, call_id } = call;
  const lowered = {
    type: "function_call",
    id,
    call_id,
    status: "completed",
    ...attributesOf(call),
  } as const;

  if (call.type === "function_call" || call.type === "custom_tool_call") {
    const name = toolbox.nameOf(call);
    if (name !== call.name && !PORTABLE_NAME.test(call.name)) repaired("history_name_invalid");
    const text =
      call.type === "function_call" ? call.arguments : JSON.stringify({ input: call.input });
    return { ...lowered, name, arguments: text };
  }

  const builtIn = BUILT_IN_TOOLS.get(plainToolType(call.type));
  if (!builtIn) return undefined;
  const text = JSON.stringify(builtIn.argumentsOf(call) ?? {});
  return { ...lowered, name: toolbox.nameOf({ type: call.type }), arguments: text };
}

function lowerOutput(item: CallOutput, toolbox: Toolbox): FunctionCallOutput {
  if (item.type === "function_call_output") return item;

  const { id, call_id, caller } = item;
  const output = item.type === "custom_tool_call_output" ? item.output : describe(item, toolbox);
  return { type: "function_call_output", id, call_id, status: "completed", caller, output };
}

function describe(item: OtherItem, toolbox: Toolbox): string {
  const { type } = item;
  if (type === "tool_search_output") {
    const names = toolsLoadedBy(item).map((each) => toolbox.nameOf(each));
    return names.length > 0 ? `You can now call: ${names.join(", ")}` : "No tool was found.";
  }

  // A patch's output is optional, and its status is what says whether it worked.
  const { status, output } = item;
  const result = type === "apply_patch_call_output" ? { status, output } : (output ?? "");
  return typeof result === "string" ? result : JSON.stringify(result);
}
