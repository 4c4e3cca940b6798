import type { ContentPart } from "../../protocol/content.ts";
import type { Call, CallOutput, Item } from "../../protocol/items.ts";
import type { Entry } from "./entry.ts";

/** History in the shape that every backend renders from. */
export type Step = InputStep | ModelStep;

/** One item from the client. An output is held by its call, and is a step only if it came late. */
export interface InputStep {
  type: "input";
  item: Item;
  /** Present when the item is the output of this async call, and came after the model had gone on. */
  call?: Call;
  /** The item is a message that Callsign made of a tool's output, and that no user wrote. */
  isToolOutput?: boolean;
  /** The client added this message to the results of calls, and their tool loop goes on. */
  followsResults?: boolean;
}

/** One reply of the model. */
export interface ModelStep {
  type: "model";
  /** Its reasoning, messages, calls and hosted tools' items, in the order in which they came. */
  entries: StepEntry[];
  /** Whether the reply is part of the tool loop in progress. */
  inLoop: boolean;
}

export type StepEntry = (Entry & { output?: undefined }) | AnsweredCall;

/** A call with its output, wherever in the history that output stood. */
export interface AnsweredCall extends Entry<Call> {
  output: CallOutput;
  /** The call is async and still running, and `output` is a placeholder that says so. */
  isPending?: boolean;
}

export function outputsOf({ entries }: ModelStep): CallOutput[] {
  return entries.flatMap(({ output }) => output ?? []);
}

export function hasCalls({ entries }: ModelStep): boolean {
  return entries.some(({ output }) => output !== undefined);
}

/** Changes the content parts that the step's functions and custom tools returned. */
export function mapOutputParts(
  step: ModelStep,
  change: (parts: ContentPart[]) => ContentPart[],
): ModelStep {
  const entries = step.entries.map((entry): StepEntry => {
    if (!entry.output) return entry;
    const { output } = entry;
    const hasContent =
      output.type === "function_call_output" || output.type === "custom_tool_call_output";
    if (!hasContent || typeof output.output === "string") return entry;
    return { ...entry, output: { ...output, output: change(output.output) } };
  });
  return { ...step, entries };
}

/** Instructions, tools and settings hold until they are replaced, so no shortening drops them. */
export function isInstructionOrSetting(step: Step): step is InputStep {
  if (step.type !== "input") return false;
  const { item } = step;
  if (item.type === "message") return item.role !== "user";
  return item.type === "configuration_update" || item.type === "additional_tools";
}
