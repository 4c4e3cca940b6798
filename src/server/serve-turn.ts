import { toApiError } from "../protocol/errors.ts";
import { type CreateRequest, unsupported } from "../protocol/request.ts";
import type { Dispatch } from "../routing/dispatch.ts";
import type { TurnSetting } from "../turn/plan-turn.ts";
import type { Repair } from "../turn/repairs.ts";
import { type Client, runTurn, type TurnResult } from "../turn/run-turn.ts";
import { Seal } from "../turn/seal.ts";
import { type Asker, withModel } from "./model-request.ts";
import { logError } from "./send-error.ts";
import type { Services } from "./services.ts";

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
    const repairs = new Set<Repair>();
    const setting = settingFor(dispatch, asker, services, repairs);

    let omitted: string | undefined;
    let firstOutputMs: number | undefined;
    const result = await runTurn(request, adapt?.(setting) ?? setting, {
      signal: asker.controller.signal,
      stream,
      admitted,
      toolsOmitted(types) {
        omitted = types.join(", ").slice(0, MAX_OMITTED_LENGTH) || undefined;
        toolsOmitted?.(omitted);
      },
      outputBegan() {
        firstOutputMs ??= performance.now() - startedAt;
      },
    }).catch((error: unknown) => {
      // An outage fails requests before their responses begin, and must show all the same.
      if (toApiError(error).status >= 429)
        services.metrics.traffic.turnRefused(dispatch.route.name);
      throw error;
    });

    const upstream = dispatch.route.name;
    services.metrics.traffic.turnEnded(upstream, result.response, firstOutputMs);
    logTurn(asker, result, {
      upstream,
      worker: dispatch.worker?.label,
      ms: Math.round(performance.now() - startedAt),
      repairs: repairs.size > 0 ? [...repairs] : undefined,
      omitted_tools: omitted,
    });
    return result;
  });
}

export function settingFor(
  itinerary: Dispatch,
  { tenant }: Asker,
  { store, metrics, limits, unansweredCalls, toolHost }: Services,
  repairs = new Set<Repair>(),
): TurnSetting {
  return {
    itinerary,
    toolHost,
    store: store.forTenant(tenant),
    seal: new Seal(store.sealKey, tenant),
    limits,
    unansweredCalls,
    repaired(kind) {
      repairs.add(kind);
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

function logTurn({ log, tenant }: Asker, result: TurnResult, details: object): void {
  const { response, error, unstored } = result;
  const fields = {
    response_id: response.id,
    tenant,
    model: response.model,
    input_tokens: response.usage?.input_tokens,
    output_tokens: response.usage?.output_tokens,
    ...details,
  };

  if (error) logError(log, error, fields);
  else log.info(fields, `Response ${response.status}`);
  if (unstored) log.error({ response_id: response.id, err: unstored }, "Response not stored");
}
