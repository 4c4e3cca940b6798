import { TimeSlicer } from "../base/time-slicer.ts";
import { ApiError } from "../protocol/errors.ts";
import { type CreateRequest, isPrewarm } from "../protocol/request.ts";
import { checkStops } from "../protocol/turn-options.ts";
import type { Route } from "./failover.ts";
import { checkNewFiles } from "./files/turn-files.ts";
import { withoutAnthropicBlocks } from "./history/anthropic-blocks.ts";
import { asyncTest } from "./history/async-calls.ts";
import { expandCompaction } from "./history/compaction.ts";
import { updatesConfiguration, withUpdatesApplied } from "./history/configuration-updates.ts";
import type { Entry, History } from "./history/entry.ts";
import { checkArguments, hasFunctionCalls, limitArguments } from "./history/limit-arguments.ts";
import { keepOwnState, loadHistory } from "./history/load.ts";
import { pairCalls } from "./history/pair-calls.ts";
import type { Step } from "./history/steps.ts";
import { continueLoopOverText } from "./history/tool-loop.ts";
import { unseal } from "./history/unseal.ts";
import type { TurnContext } from "./ports.ts";
import { HostedTools } from "./tools/hosted-tools.ts";
import { checkLoadedTools } from "./tools/list-tools.ts";
import { lowerHistory } from "./tools/lower-history.ts";
import { offerTools, type ToolPlan } from "./tools/offer-tools.ts";

export interface PreparedHistory {
  /** The items as they were sent and stored. */
  original: History;
  /** The same history as a model is to see it. */
  steps: Step[];
  hosted: HostedTools;
  /** Rebuilds the steps with the results of hosted calls that were resumed in this turn. */
  stepsWith(calls: Entry[]): Promise<Step[]>;
}

/** A turn as one upstream is to see it. */
export interface Plan extends ToolPlan {
  route: Route;
  request: CreateRequest;
  steps: Step[];
}

// These two functions check a request against its history and its upstream. They write nothing,
// and they contact no upstream.

export async function prepareHistory(
  request: CreateRequest,
  turn: TurnContext,
): Promise<PreparedHistory> {
  const { seal, limits, unansweredCalls, repaired } = turn;
  const hosted = new HostedTools(turn.hostedTools, { request, ...turn });
  const original = await loadHistory(request, turn);
  const slicer = new TimeSlicer();
  const expanded = expandCompaction(original, seal);
  checkLoadedTools(expanded, limits);
  if (slicer.isOverdue) await slicer.yield();
  const unsealed = await unseal(expanded, seal, repaired, request.copiesSealedText);

  let shown = await hosted.readHistory(unsealed);
  if (hasFunctionCalls(shown)) {
    await checkArguments(
      original.input.map(({ item }) => item),
      limits,
      "input",
    );
    shown = await limitArguments(shown, turn, repaired);
  }
  const isAsync = asyncTest(request.tools ?? [], shown);
  const steps = pairCalls(shown, unansweredCalls, repaired, isAsync);
  await checkNewFiles(original.input, turn);
  if (slicer.isOverdue) await slicer.yield();

  return {
    original,
    hosted,
    steps: request.textContinuesLoop ? continueLoopOverText(steps) : steps,
    async stepsWith(calls) {
      const longer = { stored: unsealed.stored, input: [...unsealed.input, ...calls] };
      // The repairs of this history have been counted above.
      const ignore = () => {};
      const replayed = await limitArguments(await hosted.replay(longer), turn, ignore);
      return pairCalls(replayed, unansweredCalls, ignore, isAsync);
    },
  };
}

export function planTurn(
  given: CreateRequest,
  paired: Step[],
  route: Route,
  { repaired, isWarmUp, unservedTools }: TurnContext,
): Plan {
  const request = withAcceptedStops(given, route);
  const tools = offerTools(request, paired, route, unservedTools);
  const speaksMessages = route.capabilities.clientApi === "messages";
  const readable = speaksMessages ? paired : withoutAnthropicBlocks(paired);
  const own = keepOwnState(readable, route.origin);
  const steps = tools.toolbox ? lowerHistory(own, tools.toolbox, repaired) : own;

  const needsInput = !isWarmUp && !isPrewarm(request);
  if (needsInput && !steps.some(hasContent) && !(request.input && request.instructions)) {
    throw new ApiError(
      "missingParameter",
      "There is nothing to answer. Send 'input', or continue a response or a conversation.",
      { param: "input" },
    );
  }

  if (route.capabilities.nativeItems || !steps.some(updatesConfiguration)) {
    return { route, request, steps, ...tools };
  }
  const rest = steps.filter((step) => !updatesConfiguration(step));
  return { route, request: withUpdatesApplied(request, steps), steps: rest, ...tools };
}

function withAcceptedStops(request: CreateRequest, { capabilities }: Route): CreateRequest {
  const stops = [request.stop ?? []].flat();
  if (capabilities.takesStops?.(stops) ?? true) return request;
  checkStops(stops);
  return { ...request, stop: undefined, stopSequences: stops };
}

function hasContent(step: Step): boolean {
  if (step.type === "input") return !updatesConfiguration(step);
  return step.entries.some(({ item }) => item.type !== "reasoning");
}
