import { type CreateRequest, unsupported } from "../protocol/request.ts";
import type { Dispatch } from "../routing/dispatch.ts";
import type { TurnSetting } from "../turn/plan-turn.ts";
import type { CountRepair } from "../turn/repairs.ts";
import { type Client, runTurn, type TurnResult } from "../turn/run-turn.ts";
import { Seal } from "../turn/seal.ts";
import { type Asker, withModel } from "./model-request.ts";
import type { Services } from "./services.ts";
import { TurnWatch } from "./turn-watch.ts";

const MAX_OMITTED_LENGTH = 1000;

/** What a transport adds to a turn. */
export interface Transport extends Pick<Client, "stream" | "admitted"> {
  /** Hears the types of the hosted tools that nothing serves, anew for each upstream. */
  toolsOmitted?(types: string | undefined): void;
  /** Puts its own in place of a part of the setting, such as a store that knows more. */
  adapt?(setting: TurnSetting): TurnSetting;
}

/** One turn, for every transport: admitted, routed, run, counted and logged. It throws a refusal. */
export function serveTurn(
  given: CreateRequest,
  asker: Asker,
  services: Services,
  { stream, admitted, toolsOmitted, adapt }: Transport,
): Promise<TurnResult> {
  const startedAt = performance.now();
  const request = services.storesResponses ? given : withoutStorage(given);

  return withModel(request.model, asker, services, async (dispatch) => {
    const watch = new TurnWatch({ request, asker, dispatch, startedAt }, services);
    const setting = settingFor(dispatch, asker, services, watch.repaired);

    const result = await runTurn(request, adapt?.(setting) ?? setting, {
      signal: asker.controller.signal,
      stream: watch.overhearing(stream),
      admitted,
      outputBegan: watch.outputBegan,
      report: watch.report,
      toolsOmitted(types) {
        watch.omittedTools = types.join(", ").slice(0, MAX_OMITTED_LENGTH) || undefined;
        toolsOmitted?.(watch.omittedTools);
      },
    }).catch((error: unknown) => {
      watch.refused(error);
      throw error;
    });

    watch.ended(result);
    return result;
  });
}

export function settingFor(
  itinerary: Dispatch,
  { tenant }: Asker,
  { store, metrics, limits, unansweredCalls, toolHost }: Services,
  repaired?: CountRepair,
): TurnSetting {
  return {
    itinerary,
    toolHost,
    store: store.forTenant(tenant),
    seal: new Seal(store.sealKey, tenant),
    limits,
    unansweredCalls,
    repaired(kind) {
      repaired?.(kind);
      metrics.upstreams.repaired(itinerary.route.name, kind);
    },
  };
}

function withoutStorage(request: CreateRequest): CreateRequest {
  const way = "This server stores no responses.";
  if (request.conversation)
    throw unsupported("conversation", `${way} Send the history as 'input'.`);
  if (request.background) throw unsupported("background", `${way} Stream the response instead.`);
  return { ...request, store: false };
}
