import { ApiError } from "../../protocol/errors.ts";
import type { CreateRequest } from "../../protocol/request.ts";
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
  // Only its server knows what tools it would add.
  if (hosting) return { count: estimateTokens(hosting.tools.bare, steps), isExact: false };

  const exact = await new Question(request, steps, setting).countTokens(signal).catch((error) => {
    // A client that asks in order to stay within a window is better served by a guess than a 5xx.
    if (error instanceof ApiError && error.status >= 429 && !signal.aborted) return undefined;
    throw error;
  });
  return { count: exact ?? estimateTokens(request, steps), isExact: exact !== undefined };
}
