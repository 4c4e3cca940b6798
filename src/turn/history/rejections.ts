import { textIn } from "../../protocol/content.ts";
import { mintId, mintItemId } from "../../protocol/ids.ts";
import { type Message, textPart } from "../../protocol/items.ts";
import type { Correction, RejectedCall } from "../invalid-reply.ts";
import { portableName } from "../tools/function-names.ts";
import { userMessage } from "./compaction.ts";
import type { Entry } from "./entry.ts";
import { keepOwnState } from "./load.ts";
import type { AnsweredCall, Step, StepEntry } from "./steps.ts";

const NOT_RUN =
  "The call was not run, because another call in the same reply was invalid. Make it again.";

/** A reply that was rejected, with the messages and the reasoning that it had. */
export interface Rejection {
  correction: Correction;
  texts: StepEntry[];
  /** The upstream that gave the reply. No other gets its private state. */
  origin: string;
}

/** Shows the model its rejected reply, and what was wrong with it, after these steps. */
export function withRejection(steps: Step[], rejection: Rejection, origin: string): Step[] {
  const { correction, texts } = rejection;
  const replyOf = (entries: StepEntry[]) =>
    keepOwnState([{ type: "model", inLoop: true, entries: [...texts, ...entries] }], origin);
  if (correction.of === "calls") {
    return [...steps, ...replyOf(correction.calls.map((call) => answered(call, rejection.origin)))];
  }

  const { answer = "", notice } = correction;
  const said = answer.trim() === "" ? [] : [{ item: assistantMessage(answer) }];
  // Many templates demand that roles alternate, so a reply without text gets no turn of its own.
  const extended = said.length === 0 && !texts.some(saysAnything) && extendLast(steps, notice);
  return extended || [...steps, ...replyOf(said), noticeStep(notice)];
}

/** Adds a notice for the model at the end of the steps, within the last one if that can hold it. */
export function withNotice(steps: Step[], notice: string): Step[] {
  return extendLast(steps, notice) ?? [...steps, noticeStep(notice)];
}

function noticeStep(notice: string): Step {
  return { type: "input", item: userMessage(notice), isToolOutput: true };
}

function extendLast(steps: Step[], notice: string): Step[] | undefined {
  const last = steps.at(-1);
  const extended = last && extend(last, notice);
  return extended && steps.with(-1, extended);
}

function saysAnything({ item }: Entry): boolean {
  return item.type === "message" && textIn(item.content).trim() !== "";
}

/** Appends a notice to a user's message or to a function's output. Undefined for any other step. */
function extend(step: Step, notice: string): Step | undefined {
  const part = textPart("user", notice);
  if (step.type === "input") {
    const { item } = step;
    if (item.type !== "message" || item.role !== "user") return undefined;
    return { ...step, item: { ...item, content: [...item.content, part] } };
  }

  const at = step.entries.findLastIndex(({ output }) => output);
  const entry = step.entries[at];
  if (!entry?.output) return undefined;
  if (entry.output.type !== "function_call_output") return undefined;
  const result = entry.output.output;
  const output = typeof result === "string" ? `${result}\n\n${notice}` : [...result, part];
  return {
    ...step,
    entries: step.entries.with(at, { ...entry, output: { ...entry.output, output } }),
  };
}

export function assistantMessage(text: string): Message {
  return { ...userMessage(text), role: "assistant", content: [textPart("assistant", text)] };
}

/** Models are trained to read what was wrong with a call in its result. */
function answered(
  { name, native, problem = NOT_RUN, ...call }: RejectedCall,
  origin: string,
): AnsweredCall {
  const shared = { call_id: mintId("call"), status: "completed" } as const;
  return {
    native: { ...native, origin },
    item: {
      type: "function_call",
      id: mintItemId("function_call"),
      // Some engines refuse a history with a name such as `look<|channel|>`.
      name: portableName(name),
      ...shared,
      ...call,
    },
    output: {
      type: "function_call_output",
      id: mintItemId("function_call_output"),
      output: `Error: ${problem}`,
      ...shared,
    },
  };
}
