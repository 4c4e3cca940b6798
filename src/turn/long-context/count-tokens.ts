import { ApiError } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
import { offerHosted } from "../hosted/hosted-offer.ts";
import { readHistory, type TurnSetting } from "../plan-turn.ts";
import { Question } from "../question.ts";
import { estimateTokens } from "./estimate.ts";

/** How long the prompt of this request would be. It refuses what the turn itself would. */
export async function countInputTokens(
  request: CreateRequest,
  setting: TurnSetting,
  signal: AbortSignal,
) {
  const { steps, hosting } = await readHistory(request, setting);
  if (hosting) {
    // Counting contacts no MCP server, so it knows only the tools that the history lists.
    const { tools, lists, names } = hosting;
    const offered = [...offerHosted(tools, lists, names).values()].map(({ declared }) => declared);
    const whole = { ...tools.bare, tools: [...(tools.bare.tools ?? []), ...offered] };
    return { count: estimateTokens(whole, steps), isExact: false };
  }

  const exact = await new Question(request, steps, setting).countTokens(signal).catch((error) => {
    // A client that asks in order to stay within a window is better served by a guess than a 5xx.
    if (error instanceof ApiError && error.status >= 429 && !signal.aborted) return undefined;
    throw error;
  });
  return { count: exact ?? estimateTokens(request, steps), isExact: exact !== undefined };
}
