import { setTimeout as pause } from "node:timers/promises";
import type { TurnReport } from "../protocol/console.ts";
import { ApiError, toApiError } from "../protocol/errors.ts";
import type { StreamEvent } from "../protocol/events.ts";
import { type CreateRequest, isPrewarm, wantsSealedText } from "../protocol/request.ts";
import { addUsage, beginResponse, type ResponseObject } from "../protocol/response.ts";
import { askPrivately } from "./ask-privately.ts";
import type { Ending } from "./backend.ts";
import { ResponseBuilder, type Settled } from "./builder/response-builder.ts";
import type { Entry } from "./entry.ts";
import { Heartbeat, type Pacing } from "./heartbeat.ts";
import { Rounds } from "./hosted/rounds.ts";
import { compactIfDue } from "./long-context/compact.ts";
import type { Step } from "./pair-calls.ts";
import { type History, readHistory, type TurnSetting } from "./plan-turn.ts";
import { type Listener, Question } from "./question.ts";
import type { FinishedTurn, Lease, TenantStore } from "./store.ts";

const LAST_WRITE_MS = 1000;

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
  /** How the turn has gone, to be stored with it. */
  report(): TurnReport;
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
  /** Callsign has called an MCP tool for it, so to send the request again is not harmless. */
  hasActed: boolean;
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
  readonly #question: Question;
  #rounds: Rounds | undefined;

  constructor(request: CreateRequest, setting: TurnSetting, history: History, client: Client) {
    this.#request = request;
    this.#setting = setting;
    this.#history = history;
    this.#client = client;
    this.#question = this.#questionOf(this.#bareRequest, history.steps);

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
    const wantsOutput = !this.#setting.isWarmUp && !isPrewarm(this.#request);
    const ending = await (wantsOutput ? this.#answer() : this.#warmUp());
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
    const storing = this.#commit(settled).then(
      () => result,
      (unstored) => ({ ...result, unstored }),
    );
    // A database that has just made the client wait in vain is not allowed to do so again.
    if (error?.kind !== "storageFailed") return storing;
    return Promise.race([storing, pause(LAST_WRITE_MS, result, { ref: false })]);
  }

  #resultOf({ response, output }: Settled): TurnResult {
    const { stored, input } = this.#history.context;
    const hasActed = this.#rounds?.hasActed ?? false;
    return { response, hasActed, entries: () => [...stored, ...input, ...output] };
  }

  async #commit(
    { response, output, closing }: Settled,
    store: TenantStore = this.#setting.store,
  ): Promise<void> {
    if (!response.store) return;
    const report = this.#client.report();
    await store.commitTurn({ response, ...this.#history.context, output, report, closing });
  }

  /** The request without the tools that Callsign runs, whose credentials no upstream may see. */
  get #bareRequest(): CreateRequest {
    return this.#history.hosting?.tools.bare ?? this.#request;
  }

  /** Ends without output. A `prewarm` first has an upstream that knows it fill its prompt cache. */
  async #warmUp(): Promise<Ending> {
    const { nativeItems } = this.#setting.itinerary.route.abilities;
    if (!nativeItems || !isPrewarm(this.#request)) return { reason: "stop" };

    // A reply without output would break a `tool_choice` that demands a call.
    const request = { ...this.#bareRequest, tool_choice: undefined };
    const question = this.#questionOf(request, this.#history.steps);
    const { usage, serviceTier, reported } = await askPrivately(question, this.#client.signal);
    return { reason: "stop", usage, serviceTier, reported };
  }

  async #answer(): Promise<Ending> {
    // A summary written now would lack the results that are about to come.
    if (this.#history.hosting?.approved.length) return this.#ask(this.#history.steps);

    const occasion = {
      request: this.#bareRequest,
      setting: this.#setting,
      signal: this.#client.signal,
    };
    const compaction = await compactIfDue(this.#history.steps, occasion);
    if (!compaction) return this.#ask(this.#history.steps);

    const { item, usage, steps } = compaction;
    this.#builder.openOther(item).close(item);
    this.#builder.keepOutput();
    if (!steps) return { reason: "stop", usage };

    const ending = await this.#ask(steps);
    return { ...ending, usage: addUsage(usage, ending.usage) };
  }

  #ask(steps: Step[]): Promise<Ending> {
    const { hosting } = this.#history;
    const [request, listener] = [this.#request, this.#listener()];
    if (hosting) {
      const turn = { request, listener, setting: this.#setting, builder: this.#builder };
      this.#rounds = new Rounds({ ...turn, questionOf: this.#questionOf.bind(this) }, hosting);
      return this.#rounds.run(steps);
    }

    const isAsPlanned = steps === this.#history.steps;
    return (isAsPlanned ? this.#question : this.#questionOf(request, steps)).ask(listener);
  }

  #questionOf(request: CreateRequest, steps: Step[]): Question {
    return new Question(request, steps, this.#setting, ({ omitted }) =>
      this.#client.toolsOmitted(omitted),
    );
  }

  #listener(): Listener {
    const builder = this.#builder;
    const { signal, stream, outputBegan } = this.#client;
    const opened = <Writer>(writer: Writer): Writer => {
      outputBegan();
      return writer;
    };

    return {
      signal,
      canStartOver: () => builder.canStartOver,
      startOver(source) {
        builder.startOver(source);
        return {
          accepted: () => builder.begin(),
          openText: (start) => opened(builder.openText(start)),
          openCall: (start) => opened(builder.openCall(start)),
          openOther: (item) => opened(builder.openOther(item)),
          backlog: () => stream?.backlog(),
        };
      },
    };
  }
}
