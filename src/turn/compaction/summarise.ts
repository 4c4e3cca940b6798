import { ApiError } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import { addUsage, type Usage } from "../../protocol/response.ts";
import { summaryMessage, userMessage } from "../history/compaction.ts";
import { updatesConfiguration } from "../history/configuration-updates.ts";
import type { InputStep, Step } from "../history/steps.ts";
import { isInstructionOrSetting } from "../history/steps.ts";
import { ModelRequest } from "../model-request.ts";
import type { TurnContext } from "../ports.ts";
import { isOverflow } from "../retries.ts";

const SUMMARY_PROMPT = [
  "This conversation is about to be replaced by a summary, and you will have nothing else to go on.",
  "Write that summary now. Include what the user asked for and still wants, their constraints and",
  "preferences, what has been done and found out, and what is left to do. Keep names, numbers,",
  "paths and identifiers exact. Call no tool, and write nothing but the summary.",
].join(" ");

interface Summary {
  text: string;
  usage: Usage | undefined;
}

export interface SummaryOptions {
  request: CreateRequest;
  turn: TurnContext;
  signal: AbortSignal;
}

/** Has the model summarise the steps. Steps that overflow its window are summarised in halves. */
export function summarise(steps: Step[], options: SummaryOptions): Promise<Summary> {
  const standing = steps.filter(isInstructionOrSetting);

  async function read(part: Step[], before?: Summary): Promise<Summary> {
    const known: InputStep[] = before ? [{ type: "input", item: summaryMessage(before.text) }] : [];
    try {
      const shown = part === steps ? steps : [...standing, ...known, ...part];
      const { text, usage } = await askForSummary(shown, options);
      return { text, usage: addUsage(before?.usage, usage) };
    } catch (error) {
      const rest = part.filter((step) => !isInstructionOrSetting(step));
      if (!isOverflow(error) || rest.length < 2) throw error;
      const half = Math.ceil(rest.length / 2);
      return read(rest.slice(half), await read(rest.slice(0, half), before));
    }
  }
  return read(steps);
}

async function askForSummary(
  steps: Step[],
  { request, turn, signal }: SummaryOptions,
): Promise<Summary> {
  // The client's limits and formats are meant for its answer, and would spoil a summary.
  const { model, instructions, tools, reasoning, prompt_cache_key, conversation } = request;
  const plain = {
    model,
    instructions,
    tools,
    reasoning,
    prompt_cache_key,
    conversation,
    access_programs: request.access_programs,
  };
  const asked: Step[] = [
    ...steps.filter((step) => !updatesConfiguration(step)),
    { type: "input", item: userMessage(SUMMARY_PROMPT) },
  ];

  const modelRequest = new ModelRequest({ ...plain, tool_choice: "none" }, asked, turn);
  const { reason, usage, text } = await modelRequest.generateText(signal);
  if (reason === "stop" && text !== "") return { text, usage };

  const { name, rules } = turn.failover.route;
  if (rules.maxOutputTokens && (usage?.output_tokens ?? 0) >= rules.maxOutputTokens) {
    throw new ApiError(
      "upstreamRefused",
      `The summary reached the 'max_output_tokens' of upstream '${name}', so nothing was compacted. Raise that setting.`,
    );
  }
  // The client's limit was not sent, so any other cut means that the window was full.
  const kind = reason === "max_output_tokens" ? "contextOverflow" : "upstreamFailed";
  throw new ApiError(
    kind,
    "The model wrote no whole summary, so nothing was compacted. Try again.",
  );
}
