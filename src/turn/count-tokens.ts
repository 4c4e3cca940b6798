import { ApiError } from "../protocol/errors.ts";
import type { CreateRequest } from "../protocol/request.ts";
import { estimateTokens } from "./history/estimate.ts";
import { ModelRequest } from "./model-request.ts";
import { prepareHistory } from "./plan.ts";
import type { TurnContext, TurnDependencies } from "./ports.ts";

/** Counts the tokens of the prompt that a request would make. It refuses what the turn would. */
export async function countInputTokens(
  request: CreateRequest,
  dependencies: TurnDependencies,
  signal: AbortSignal,
) {
  const { observe, failover } = dependencies;
  const turn: TurnContext = {
    ...dependencies,
    repaired: (repair) => observe({ type: "repaired", upstream: failover.route.name, repair }),
  };
  const { steps, hosted } = await prepareHistory(request, turn);

  if (hosted.isActive) {
    // Counting contacts no tool's server, so it knows only the functions that the history lists.
    // An estimate does not read `tool_choice`, so that is relaxed as it is after a call.
    return { count: estimateTokens(hosted.offer(hosted.functions(), true), steps), isExact: false };
  }

  const exact = await new ModelRequest(request, steps, turn).countTokens(signal).catch((error) => {
    // A client that counts in order to stay within a window has more use for an estimate than a 5xx.
    if (error instanceof ApiError && error.status >= 429 && !signal.aborted) return undefined;
    throw error;
  });
  return { count: exact ?? estimateTokens(request, steps), isExact: exact !== undefined };
}
