import { ApiError, toApiError } from "../protocol/errors.ts";
import type { StreamEvent } from "../protocol/events.ts";
import { type CreateRequest, wantsSealedText } from "../protocol/request.ts";
import { beginResponse, type ResponseObject } from "../protocol/response.ts";
import { type Ending, type ModelCall, RemediableError, type Remedy } from "./backend.ts";
import { ResponseBuilder, type Settled } from "./builder/response-builder.ts";
import { Heartbeat, type Pacing } from "./heartbeat.ts";
import { type Plan, planTurn, type TurnSetting } from "./plan-turn.ts";
import { REMEDIES } from "./remedies.ts";
import type { Lease } from "./store.ts";
import { checkCalls } from "./tools/check-calls.ts";
import { restoreCalls } from "./tools/lowering/restore-calls.ts";
import { enforceToolPolicy } from "./tools/tool-policy.ts";

/** Whoever asked for the turn, over whatever transport. */
export interface Client {
  /** Aborts when the client leaves. With an `ApiError` as its reason, it fails the turn instead. */
  signal: AbortSignal;
  /** Absent when the client wants only the finished response. */
  stream?: EventSink;
  /** Called before any event, with the types of the hosted tools that nothing serves. */
  toolsOmitted(types: string[]): void;
}

export interface EventSink {
  pacing: Pacing;
  send(event: StreamEvent): void;
  backlog(): Promise<void> | undefined;
}

export interface TurnResult {
  response: ResponseObject;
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
    const plan = await planTurn(request, setting);
    if (plan.omitted.length > 0) client.toolsOmitted(plan.omitted);
    return await new Run(request, setting, plan, client).toEnd(lease);
  } finally {
    await lease?.release();
  }
}

class Run {
  readonly #request: CreateRequest;
  readonly #setting: TurnSetting;
  readonly #plan: Plan;
  readonly #client: Client;
  readonly #builder: ResponseBuilder;
  readonly #heartbeat: Heartbeat | undefined;

  constructor(request: CreateRequest, setting: TurnSetting, plan: Plan, client: Client) {
    this.#request = request;
    this.#setting = setting;
    this.#plan = plan;
    this.#client = client;

    const { stream } = client;
    const { stored, input } = plan.context;
    const sealsText = wantsSealedText(request);
    this.#builder = new ResponseBuilder({
      response: beginResponse(request),
      origin: plan.origin,
      reasoning: {
        mirrorsSummary: request.reasoning?.summary !== undefined,
        seal: ({ text, ...rest }) => setting.seal.close(sealsText ? { ...rest, text } : rest),
      },
      carriesCallIds: setting.route.backend.abilities.readsCallIds,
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
      const result = await this.#complete().catch((error) => this.#abandon(error));
      // A client may continue the moment it hears of the end, so the conversation is free by then.
      await lease?.release();
      this.#builder.announce();
      return result;
    } finally {
      this.#heartbeat?.stop();
    }
  }

  async #complete(): Promise<TurnResult> {
    const ending = await this.#generate();
    this.#client.signal.throwIfAborted();

    const settled = this.#builder.finish(ending);
    await this.#commit(settled);
    return { response: settled.response };
  }

  async #abandon(cause: unknown): Promise<TurnResult> {
    const { aborted, reason } = this.#client.signal;
    const hasLeft = aborted && !(reason instanceof ApiError);
    const error = hasLeft ? undefined : toApiError(aborted ? reason : cause);
    if (error && !this.#builder.hasBegun) throw error;

    const settled = error ? this.#builder.fail(error) : this.#builder.cancel();
    const result = { response: settled.response, error };
    return this.#commit(settled).then(
      () => result,
      (unstored) => ({ ...result, unstored }),
    );
  }

  async #commit({ response, output }: Settled): Promise<void> {
    if (!response.store) return;
    await this.#setting.store.commitTurn({ response, ...this.#plan.context, output });
  }

  /** Calls the model, and tries each remedy once while the client has seen no output. */
  async #generate(): Promise<Ending> {
    const { route, repaired } = this.#setting;
    const builder = this.#builder;
    const { policy, toolbox } = this.#plan;
    const guarded = enforceToolPolicy(checkCalls(route.backend.generate));
    const generate = toolbox ? restoreCalls(toolbox, guarded) : guarded;
    const tried = new Set<Remedy>();

    let call: ModelCall = {
      model: route.model,
      request: this.#request,
      steps: this.#plan.steps,
      ...this.#plan.offer,
      policy,
      signal: this.#client.signal,
    };

    for (;;) {
      try {
        return await generate(call, {
          accepted: () => builder.begin(),
          openText: (start) => builder.openText(start),
          openCall: (start) => builder.openCall(start),
          openOther: (item) => builder.openOther(item),
          backlog: () => this.#client.stream?.backlog(),
          repaired,
        });
      } catch (error) {
        if (!(error instanceof RemediableError) || tried.has(error.remedy)) throw error;
        const { repair, change } = REMEDIES[error.remedy];
        const changes = change(call, this.#plan);
        if (!changes || !builder.startOver()) throw error;

        tried.add(error.remedy);
        repaired(repair);
        call = { ...call, ...changes };
      }
    }
  }
}
