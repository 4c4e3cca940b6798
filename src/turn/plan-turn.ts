import { ApiError } from "../protocol/errors.ts";
import type { Limits } from "../protocol/limits.ts";
import { type CreateRequest, isPrewarm } from "../protocol/request.ts";
import { asyncTest } from "./async-calls.ts";
import { updatesConfiguration, withUpdatesApplied } from "./configuration-updates.ts";
import type { Entry } from "./entry.ts";
import { keepOwnState, loadContext } from "./history.ts";
import { checkApprovals } from "./hosted/approvals.ts";
import { lowerHosted } from "./hosted/hosted-history.ts";
import { HostedNames } from "./hosted/hosted-names.ts";
import { findHostedTools, foreignLabels, usableLists } from "./hosted/hosted-tools.ts";
import type { Hosting } from "./hosted/rounds.ts";
import type { ToolHost } from "./hosted/tool-host.ts";
import type { Itinerary, Route } from "./itinerary.ts";
import { expandCompaction } from "./long-context/compaction-item.ts";
import { type Context, pairCalls, type Step, type UnansweredCalls } from "./pair-calls.ts";
import type { CountRepair } from "./repairs.ts";
import type { Seal } from "./seal.ts";
import type { TenantStore } from "./store.ts";
import { lowerHistory } from "./tools/lowering/lower-history.ts";
import { offerTools, type ToolPlan } from "./tools/offer-tools.ts";
import { unseal } from "./unseal.ts";

export interface TurnSetting {
  itinerary: Itinerary;
  toolHost: ToolHost;
  store: TenantStore;
  seal: Seal;
  limits: Limits;
  unansweredCalls: UnansweredCalls;
  repaired: CountRepair;
  /** The turn only takes in its input, and no model is called. So it may have none. */
  isWarmUp?: boolean;
}

export interface History {
  /** The truth, which is what gets stored. */
  context: Context;
  steps: Step[];
  /** Present when the request has tools that Callsign runs itself. */
  hosting?: Hosting;
}

/** A turn as one upstream is to see it. */
export interface Plan extends ToolPlan {
  route: Route;
  request: CreateRequest;
  steps: Step[];
}

// These two make every check that can refuse a request. They write nothing and contact no upstream.

export async function readHistory(request: CreateRequest, setting: TurnSetting): Promise<History> {
  const { store, seal, limits, unansweredCalls, repaired } = setting;
  const tools = findHostedTools(request, setting.toolHost);
  const context = await loadContext(request, store, limits);

  const opened = unseal(expandCompaction(context, seal), seal, repaired);
  const foreign = foreignLabels(request);
  const names = new HostedNames(request.tools ?? [], opened);
  const { context: shown, past } = lowerHosted(opened, foreign, names, setting);
  const approved = checkApprovals(past.approved, request, tools, seal);
  const isAsync = asyncTest(request.tools ?? [], shown);
  const steps = pairCalls(shown, unansweredCalls, repaired, isAsync);
  if (!tools) return { context, steps };

  function stepsWith(calls: Entry[]): Step[] {
    const uncounted = { unansweredCalls, repaired: () => {} };
    const longer = { stored: opened.stored, input: [...opened.input, ...calls] };
    const lowered = lowerHosted(longer, foreign, names, uncounted).context;
    return pairCalls(lowered, unansweredCalls, uncounted.repaired, isAsync);
  }
  const lists = usableLists(tools, past.lists);
  return { context, steps, hosting: { tools, lists, names, approved, stepsWith } };
}

export function planTurn(
  request: CreateRequest,
  paired: Step[],
  route: Route,
  { repaired, isWarmUp }: TurnSetting,
): Plan {
  const tools = offerTools(request, paired, route);
  const own = keepOwnState(paired, route.origin);
  const steps = tools.toolbox ? lowerHistory(own, tools.toolbox, repaired) : own;

  const needsInput = !isWarmUp && !isPrewarm(request);
  if (needsInput && !steps.some(saysSomething) && !(request.input && request.instructions)) {
    throw new ApiError(
      "missingParameter",
      "There is nothing to answer. Send 'input', or continue a response or a conversation.",
      { param: "input" },
    );
  }

  if (route.abilities.nativeItems || !steps.some(updatesConfiguration)) {
    return { route, request, steps, ...tools };
  }
  const rest = steps.filter((step) => !updatesConfiguration(step));
  return { route, request: withUpdatesApplied(request, steps), steps: rest, ...tools };
}

function saysSomething(step: Step): boolean {
  if (step.type === "input") return !updatesConfiguration(step);
  return step.entries.some(({ item }) => item.type !== "reasoning");
}
