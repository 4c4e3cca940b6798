import { ApiError } from "../protocol/errors.ts";
import type { CreateRequest } from "../protocol/request.ts";
import { withFiles } from "./files/turn-files.ts";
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

  async function estimate(counted: CreateRequest) {
    const shown = await withFiles({ steps, signal }, failover.route, turn);
    return { count: estimateTokens(counted, shown.steps), isExact: false };
  }

  if (hosted.isActive) {
    // Counting contacts no tool's server, so it knows only the functions that the history lists.
    // An estimate does not read `tool_choice`, so that is relaxed as it is after a call.
    return estimate(hosted.offer(hosted.functions(), true));
  }

  const exact = await new ModelRequest(request, steps, turn).countTokens(signal).catch((error) => {
    // A client that counts in order to stay within a window has more use for an estimate than a 5xx.
    if (error instanceof ApiError && error.status >= 429 && !signal.aborted) return undefined;
    throw error;
  });
  return exact === undefined ? estimate(request) : { count: exact, isExact: true };
}
