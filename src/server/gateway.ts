import type { Gateway } from "../frontends/frontend.ts";
import type { RequestContext } from "../frontends/http/request-context.ts";
import type { CreateRequest } from "../protocol/request.ts";
import { unsupported } from "../protocol/request.ts";
import type { Retrieval } from "../retrieval/retrieval.ts";
import { WorkerFailover } from "../routing/failover.ts";
import { countInputTokens } from "../turn/count-tokens.ts";
import type { Failover } from "../turn/failover.ts";
import { Seal } from "../turn/history/seal.ts";
import type { combineObservers } from "../turn/observer.ts";
import type { TurnDependencies } from "../turn/ports.ts";
import { runTurn } from "../turn/run.ts";
import type { Store } from "../turn/store.ts";
import { Admission } from "./admission.ts";
import { CpuShare } from "./cpu-share.ts";
import type { LiveSettings } from "./live-settings.ts";
import type { RunningTurns } from "./shutdown.ts";

interface GatewayOptions
  extends Pick<
    TurnDependencies,
    "limits" | "unansweredCalls" | "unservedTools" | "hostedTools" | "maxHostedCalls"
  > {
  store: Store;
  retrieval: Retrieval;
  /** False when no response is to be stored, whatever its request says. */
  storesResponses: boolean;
  turns: RunningTurns;
  observer: ReturnType<typeof combineObservers>;
  settings(): LiveSettings;
}

/** Creates the gateway, which admits each request for a model, sets up its failover and runs it. */
export function createGateway(options: GatewayOptions): Gateway {
  const { store, limits, unansweredCalls, hostedTools, maxHostedCalls, turns, observer } = options;
  const { observe } = observer;
  const admission = new Admission(observe);
  const cpu = new CpuShare(observe);
  /** A request that the run refuses may then be relayed, and counts against a rate only once. */
  const admittedTurns = new WeakSet<RequestContext>();

  /** Runs the work within the tenant's limits, and as a running turn that a shutdown waits for. */
  function admit<Result>(
    model: string,
    context: RequestContext,
    work: (failover: WorkerFailover) => Promise<Result>,
    isCharged = false,
  ) {
    const { models, failover: settings, limitsOf } = options.settings();
    const { tenant, caller, controller } = context;
    const { signal } = controller;

    return turns.run(controller, async () => {
      const targets = await models.targetsOf(model);
      const failover = new WorkerFailover(targets, { caller, signal, failover: settings, observe });
      const letGo = context.memory.retain();
      try {
        const own = limitsOf(tenant);
        const applied = isCharged ? { ...own, requests_per_minute: 0 } : own;
        return await admission.run(tenant, applied, signal, () =>
          cpu.run(tenant, () => work(failover)),
        );
      } finally {
        letGo();
        const { route, worker } = failover;
        if (worker) observe({ type: "model_request_ended", workerId: worker.id });
        context.onRouted?.({ model, upstream: route.name, worker: worker?.label });
      }
    });
  }

  function dependenciesFor(context: RequestContext, failover: Failover): TurnDependencies {
    const { tenant, memory } = context;
    const seal = new Seal(store.sealKey, tenant, memory);
    return {
      tenant,
      store: store.forTenant(tenant, memory),
      seal,
      limits,
      memory,
      unansweredCalls,
      hostedTools,
      maxHostedCalls,
      unservedTools: options.unservedTools,
      fileSearch: options.retrieval.searchFor(context.caller, memory),
      failover,
      observe,
      pace: () => cpu.pace(tenant),
    };
  }

  return {
    storesResponses: options.storesResponses,

    runTurn(given, context, transport = {}) {
      const arrivedAt = performance.now();
      const request = options.storesResponses ? given : withoutStorage(given);
      const { requestId, tenant, caller, memory, controller } = context;

      return admit(request.model, context, (failover) => {
        admittedTurns.add(context);
        const { history, commit, sink, isSteered, isWarmUp, toolsOmitted } = transport;
        const stop = { signal: controller.signal, isSteered };
        const turn = observer.turnStarted({
          request,
          requestId,
          tenant,
          providerKey: caller.key,
          memory,
        });
        const ports = { history, commit, sink, stop, observer: turn, isWarmUp, toolsOmitted };
        return runTurn(request, dependenciesFor(context, failover), ports, arrivedAt);
      });
    },

    pace: ({ tenant }) => cpu.pace(tenant),

    countTokens: (request, context) =>
      admit(request.model, context, (failover) =>
        countInputTokens(request, dependenciesFor(context, failover), context.controller.signal),
      ),

    searchFiles(request, { tenant, caller, memory, controller }) {
      const { signal } = controller;
      const search = () => options.retrieval.searchFor(caller, memory).search(request, signal);
      return turns.run(controller, () =>
        admission.run(tenant, options.settings().limitsOf(tenant), signal, search),
      );
    },

    relay({ model, path }, context, task) {
      const arrivedAt = performance.now();
      const { requestId, tenant } = context;

      const pass = async (failover: WorkerFailover) => {
        const usage = await failover.run(task);
        const { route, worker } = failover;
        const stats = { upstream: route.name, worker, totalMs: performance.now() - arrivedAt };
        observe({ type: "request_relayed", requestId, tenant, model, path, usage, ...stats });
      };
      return admit(model, context, pass, admittedTurns.has(context));
    },
  };
}

function withoutStorage(request: CreateRequest): CreateRequest {
  const reason = "This server stores no responses.";
  if (request.conversation)
    throw unsupported("conversation", `${reason} Send the history as 'input'.`);
  if (request.background) throw unsupported("background", `${reason} Stream the response instead.`);
  return { ...request, store: false };
}
