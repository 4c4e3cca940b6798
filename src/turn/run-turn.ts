import { ApiError, toApiError } from "../protocol/errors.ts";
import type { StreamEvent } from "../protocol/events.ts";
import { type CreateRequest, wantsSealedText } from "../protocol/request.ts";
import { beginResponse, type ResponseObject } from "../protocol/response.ts";
import {
  type Ending,
  type ModelCall,
  RemediableError,
  type Remedy,
  type Reply,
} from "./backend.ts";
import { ResponseBuilder, type Settled } from "./builder/response-builder.ts";
import type { Entry } from "./entry.ts";
import { Heartbeat, type Pacing } from "./heartbeat.ts";
import type { Route, Stop } from "./itinerary.ts";
import { type History, type Plan, planTurn, readHistory, type TurnSetting } from "./plan-turn.ts";
import { REMEDIES } from "./remedies.ts";
import type { FinishedTurn, Lease, TenantStore } from "./store.ts";
import { checkCalls } from "./tools/check-calls.ts";
import { restoreCalls } from "./tools/lowering/restore-calls.ts";
import { enforceToolPolicy } from "./tools/tool-policy.ts";

/** Whoever asked for the turn, over whatever transport. */
export interface Client {
  /** Aborts when the client leaves. With an `ApiError` as its reason, it fails the turn instead. */
  signal: AbortSignal;
  /** Absent when the client wants only the finished response. */
  stream?: EventSink;
  /**
   * For a turn that its client does not wait for. It is called once nothing can refuse the request,
   * and the response begins as soon as it has settled. What it throws is a refusal.
   */
  admitted?(turn: Omit<FinishedTurn, "output">): Promise<void>;
  /** Called for each upstream that is tried, with the types of the hosted tools that it lacks. */
  toolsOmitted(types: string[]): void;
  /** Called when the model has begun to write. */
  outputBegan(): void;
}

export interface EventSink {
  pacing: Pacing;
  send(event: StreamEvent): void;
  backlog(): Promise<void> | undefined;
}

export interface TurnResult {
  response: ResponseObject;
  /** All that the response saw and said: what a turn that continues it builds on. */
  entries(): Entry[];
  /** Why the response failed. */
  error?: ApiError;
  /** Why a failed or cancelled response could not be stored. */
  unstored?: unknown;
}

/**
 * The one run loop. It throws a refusal, for which nothing was stored and no event sent.
 * Every other ending is a result, and has been stored and announced.
 */
export async function runTurn(
  request: CreateRequest,
  setting: TurnSetting,
  client: Client,
): Promise<TurnResult> {
  const lease = request.conversation
    ? await setting.store.lockConversation(request.conversation, client.signal)
    : undefined;

  try {
    const history = await readHistory(request, setting);
    return await new Run(request, setting, history, client).toEnd(lease);
  } finally {
    await lease?.release();
  }
}

class Run {
  readonly #request: CreateRequest;
  readonly #setting: TurnSetting;
  readonly #history: History;
  readonly #client: Client;
  readonly #builder: ResponseBuilder;
  readonly #heartbeat: Heartbeat | undefined;
  #plan: Plan;

  constructor(request: CreateRequest, setting: TurnSetting, history: History, client: Client) {
    this.#request = request;
    this.#setting = setting;
    this.#history = history;
    this.#client = client;
    this.#plan = this.#planFor(setting.itinerary.route);

    const { stream } = client;
    const { stored, input } = history.context;
    const sealsText = wantsSealedText(request);
    this.#builder = new ResponseBuilder({
      response: beginResponse(request),
      reasoning: {
        mirrorsSummary: request.reasoning?.summary !== undefined,
        seal: ({ text, ...rest }) => setting.seal.close(sealsText ? { ...rest, text } : rest),
      },
      isTaken: (id) => [stored, input].some((list) => list.some(({ item }) => item.id === id)),
      send:
        stream &&
        ((event) => {
          this.#heartbeat?.heard();
          stream.send(event);
        }),
    });
    this.#heartbeat = stream && new Heartbeat(stream.pacing, this.#builder);
  }

  async toEnd(lease: Lease | undefined): Promise<TurnResult> {
    try {
      if (this.#client.admitted) {
        await this.#client.admitted({ response: this.#builder.response, ...this.#history.context });
        this.#builder.begin();
      }

      const result = await this.#complete(lease).catch((error) => this.#abandon(error));
      // A client may continue the moment it hears of the end, so the conversation is free by then.
      await lease?.release();
      this.#builder.announce();
      return result;
    } finally {
      this.#heartbeat?.stop();
    }
  }

  async #complete(lease: Lease | undefined): Promise<TurnResult> {
    const ending: Ending = this.#setting.isWarmUp
      ? { reason: "stop" }
      : await this.#setting.itinerary.travel({
          request: this.#request,
          steps: this.#history.steps,
          tools: this.#request.tools ?? [],
          attempt: (stop) => this.#generate(stop),
          mayRetry: () => this.#builder.canStartOver,
        });
    this.#client.signal.throwIfAborted();

    const settled = this.#builder.finish(ending);
    await this.#commit(settled, lease?.store);
    return this.#resultOf(settled);
  }

  async #abandon(cause: unknown): Promise<TurnResult> {
    const { aborted, reason } = this.#client.signal;
    const hasLeft = aborted && !(reason instanceof ApiError);
    const error = hasLeft ? undefined : toApiError(aborted ? reason : cause);
    if (error && !this.#builder.hasBegun) throw error;

    const settled = error ? this.#builder.fail(error) : this.#builder.cancel();
    const result = { ...this.#resultOf(settled), error };
    return this.#commit(settled).then(
      () => result,
      (unstored) => ({ ...result, unstored }),
    );
  }

  #resultOf({ response, output }: Settled): TurnResult {
    const { stored, input } = this.#history.context;
    return { response, entries: () => [...stored, ...input, ...output] };
  }

  async #commit(
    { response, output }: Settled,
    store: TenantStore = this.#setting.store,
  ): Promise<void> {
    if (!response.store) return;
    await store.commitTurn({ response, ...this.#history.context, output });
  }

  #planFor(route: Route): Plan {
    const plan = planTurn(this.#request, this.#history, route, this.#setting);
    this.#client.toolsOmitted(plan.omitted);
    return plan;
  }

  /** Calls one worker's model, and tries each remedy once while the client has seen no output. */
  async #generate({ route, workerId, generate: callModel }: Stop): Promise<Ending> {
    if (route !== this.#plan.route) this.#plan = this.#planFor(route);
    const { policy, toolbox, steps, offer } = this.#plan;
    const guarded = enforceToolPolicy(checkCalls(callModel));
    const generate = toolbox ? restoreCalls(toolbox, guarded) : guarded;

    const { model, origin, abilities } = route;
    const source = { origin, worker: workerId, carriesCallIds: abilities.readsCallIds };
    const { signal } = this.#client;
    const tried = new Set<Remedy>();
    let call: ModelCall = { model, request: this.#request, steps, ...offer, policy, signal };

    for (;;) {
      this.#builder.startOver(source);
      try {
        return await generate(call, this.#reply());
      } catch (error) {
        if (!(error instanceof RemediableError) || tried.has(error.remedy)) throw error;
        const { repair, change } = REMEDIES[error.remedy];
        const changes = change(call, this.#plan);
        if (!changes || !this.#builder.canStartOver) throw error;

        tried.add(error.remedy);
        this.#setting.repaired(repair);
        call = { ...call, ...changes };
      }
    }
  }

  #reply(): Reply {
    const builder = this.#builder;
    const opened = <Writer>(writer: Writer): Writer => {
      this.#client.outputBegan();
      return writer;
    };

    return {
      accepted: () => builder.begin(),
      openText: (start) => opened(builder.openText(start)),
      openCall: (start) => opened(builder.openCall(start)),
      openOther: (item) => opened(builder.openOther(item)),
      backlog: () => this.#client.stream?.backlog(),
      repaired: this.#setting.repaired,
    };
  }
}
