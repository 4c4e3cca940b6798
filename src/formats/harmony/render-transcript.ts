import { textIn } from "../../protocol/content.ts";
import { type Message, partsOf, reasoningText } from "../../protocol/items.ts";
import type { ModelCall } from "../../turn/backend.ts";
import type { ModelStep, Step } from "../../turn/history/steps.ts";
import { hasCalls } from "../../turn/history/steps.ts";
import type { CountRepair } from "../../turn/repairs.ts";
import { functionsOf } from "../constraints/constraint.ts";
import { type DeveloperContent, instructionsText, systemText } from "./render-preface.ts";

export interface HarmonyMessage {
  /** A role, or for a tool's output the name of its function. */
  author: string;
  recipient?: string;
  channel?: "analysis" | "commentary" | "final";
  text: string;
}

/**
 * All that the encoder thread needs to render a prompt. Schemas are passed unrendered, because
 * rendering them is too slow for the main thread.
 */
export interface Transcript {
  system: string;
  developer: DeveloperContent;
  history: HarmonyMessage[];
  /** The start of the final answer, which the model is to continue. */
  prefill?: string;
}

/** Turns a model call into the messages that OpenAI's Harmony library would be given. */
export function renderTranscript(call: ModelCall, repaired: CountRepair): Transcript {
  const { request, steps } = call;
  const functions = functionsOf(call);

  const leading: string[] = [];
  for (const step of steps) {
    if (step.type !== "input" || step.item.type !== "message" || step.item.role === "user") break;
    leading.push(textIn(step.item.content));
  }

  const history = steps.slice(leading.length).flatMap((step) => messagesOf(step, repaired));
  // No call can follow a final answer, so before a forced call a prefill is a whole preamble.
  const isPreamble = call.policy.mode === "required";
  const { prefill } = request;
  if (prefill && isPreamble)
    history.push({ author: "assistant", channel: "commentary", text: prefill });

  const lastAnswer = history.findLastIndex(({ channel }) => channel === "final");
  return {
    system: systemText(request, functions.length > 0),
    developer: {
      instructions: [request.instructions ?? "", ...leading],
      format: request.text?.format,
      functions,
    },
    // Harmony drops reasoning from the prompt once a final answer has followed it.
    history: history.filter(({ channel }, at) => channel !== "analysis" || at > lastAnswer),
    prefill: isPreamble ? undefined : prefill,
  };
}

function messagesOf(step: Step, repaired: CountRepair): HarmonyMessage[] {
  if (step.type === "model") return messagesOfTurn(step, repaired);

  const { item } = step;
  if (item.type !== "message") {
    repaired("history_item_omitted");
    return [];
  }
  const text = textIn(item.content);
  return [
    item.role === "user"
      ? { author: "user", text }
      : { author: "developer", text: instructionsText(text) },
  ];
}

/** Harmony has no call ids. Only its position and its function's name tie an output to its call. */
function messagesOfTurn(step: ModelStep, repaired: CountRepair): HarmonyMessage[] {
  const messages: HarmonyMessage[] = [];
  const results: HarmonyMessage[] = [];
  const madeCalls = hasCalls(step);
  const author = "assistant";

  for (const { item, output } of step.entries) {
    if (item.type === "function_call" && output) {
      const target = `functions.${item.name}`;
      const text = textIn(partsOf(output));
      messages.push({ author, recipient: target, channel: "commentary", text: item.arguments });
      results.push({ author: target, recipient: author, channel: "commentary", text });
    } else if (item.type === "message") {
      messages.push({
        author,
        channel: channelOf(item, madeCalls),
        text: textIn(item.content),
      });
    } else if (item.type === "reasoning") {
      const text = reasoningText(item.content);
      if (text !== "") messages.push({ author, channel: "analysis", text });
    } else {
      repaired("history_item_omitted");
    }
  }
  return [...messages, ...results];
}

/** Some clients drop a message's phase. Text in a turn with calls then counts as a preamble. */
function channelOf({ phase }: Message, isBesideCall: boolean) {
  return (phase ? phase === "commentary" : isBesideCall) ? "commentary" : "final";
}
