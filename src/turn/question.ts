import { ApiError } from "../protocol/errors.ts";
import type { CreateRequest } from "../protocol/request.ts";
import { AdjustableError, withAdjustments } from "./adjustments.ts";
import { type Ending, type ModelCall, RemediableError, type Reply } from "./backend.ts";
import type { Source } from "./builder/response-builder.ts";
import type { Journey, Route, Stop } from "./itinerary.ts";
import { withoutOldest } from "./long-context/truncate.ts";
import type { Step } from "./pair-calls.ts";
import { type Plan, planTurn, type TurnSetting } from "./plan-turn.ts";
import { REMEDIES } from "./remedies.ts";
import { checkCalls } from "./tools/check-calls.ts";
import { restoreCalls } from "./tools/lowering/restore-calls.ts";
import { enforceToolPolicy } from "./tools/tool-policy.ts";

/** Takes a model's output, attempt after attempt. */
export interface Listener {
  signal: AbortSignal;
  /** False once the output of an attempt can no longer be taken back. */
  canStartOver(): boolean;
  /** Begins an attempt, and drops the output of the one before. */
  startOver(source: Source): Omit<Reply, "repaired">;
}

/** The adjustments and the remedies that one worker has been sent. */
interface Tried {
  subjects: Set<string>;
  remedies: Set<string>;
}

/** A request and a context, to be put to whichever worker can answer. */
export class Question {
  readonly #request: CreateRequest;
  readonly #steps: Step[];
  readonly #setting: TurnSetting;
  readonly #planned: (plan: Plan) => void;
  #plan: Plan;

  /** Throws whatever the preferred upstream could not be asked. */
  constructor(
    request: CreateRequest,
    steps: Step[],
    setting: TurnSetting,
    planned = (_: Plan) => {},
  ) {
    this.#request = request;
    this.#steps = steps;
    this.#setting = setting;
    this.#planned = planned;
    this.#plan = this.#planFor(setting.itinerary.route);
  }

  ask(listener: Listener): Promise<Ending> {
    return this.#travel({
      attempt: (stop) => this.#generate(stop, listener),
      mayRetry: listener.canStartOver,
    });
  }

  /** The prompt's length, where the worker or its tokenizer can tell. */
  countTokens(signal: AbortSignal): Promise<number | undefined> {
    return this.#travel({
      attempt: (stop) => stop.countTokens(this.#callFor(stop.route, signal)),
      mayRetry: () => true,
      onlyCounts: true,
    });
  }

  #travel<Result>(way: Pick<Journey<Result>, "attempt" | "mayRetry" | "onlyCounts">) {
    const request = this.#request;
    const tools = request.tools ?? [];
    return this.#setting.itinerary.travel({ request, steps: this.#steps, tools, ...way });
  }

  #planFor(route: Route): Plan {
    const plan = planTurn(this.#request, this.#steps, route, this.#setting);
    this.#planned(plan);
    return plan;
  }

  #callFor(route: Route, signal: AbortSignal): ModelCall {
    if (route !== this.#plan.route) this.#plan = this.#planFor(route);
    const { request, policy, steps, offer } = this.#plan;
    return { model: route.model, request, steps, ...offer, policy, signal };
  }

  /** Calls one worker's model, and again with a remedy while its output can be taken back. */
  async #generate({ route, workerId, generate: callModel }: Stop, listener: Listener) {
    let call = this.#callFor(route, listener.signal);
    const { toolbox } = this.#plan;
    const guarded = enforceToolPolicy(checkCalls(callModel));
    const generate = toolbox ? restoreCalls(toolbox, guarded) : guarded;

    const { origin, abilities } = route;
    const source = { origin, worker: workerId, carriesCallIds: abilities.readsCallIds };
    const { repaired } = this.#setting;
    const tried: Tried = { subjects: new Set(), remedies: new Set() };

    for (;;) {
      try {
        return await generate(call, { repaired, ...listener.startOver(source) });
      } catch (error) {
        const changes = listener.canStartOver() && this.#remedy(error, call, tried);
        if (!changes) throw error;
        call = { ...call, ...changes };
        if (changes.steps) {
          // A shorter prompt leaves more room, so the client's own limit on the output holds again.
          call.adjustments = undefined;
          tried.subjects.clear();
        }
      }
    }
  }

  /**
   * Each remedy is tried once, and each adjustment once for a prompt. Truncation goes on for as
   * long as there is something to drop.
   */
  #remedy(error: unknown, call: ModelCall, tried: Tried): Partial<ModelCall> | undefined {
    const { repaired } = this.#setting;

    if (error instanceof AdjustableError && !tried.subjects.has(error.subject)) {
      tried.subjects.add(error.subject);
      repaired("request_adjusted");
      return { adjustments: withAdjustments(call.adjustments, error.adjustments) };
    }
    if (isOverflow(error) && this.#request.truncation === "auto") {
      const steps = withoutOldest(call.steps);
      if (!steps) return undefined;
      repaired("history_truncated");
      return { steps };
    }
    if (!(error instanceof RemediableError) || tried.remedies.has(error.remedy)) return undefined;

    const { repair, change } = REMEDIES[error.remedy];
    const changes = change(call, this.#plan);
    tried.remedies.add(error.remedy);
    if (changes) repaired(repair);
    return changes;
  }
}

export function isOverflow(error: unknown): boolean {
  return error instanceof ApiError && error.kind === "contextOverflow";
}
