import { setTimeout as pause } from "node:timers/promises";
import { TimeSlicer } from "../base/time-slicer.ts";
import { ApiError, toApiError } from "../protocol/errors.ts";
import type { CreateRequest } from "../protocol/request.ts";
import { isPrewarm, wantsSealedText } from "../protocol/request.ts";
import { addUsage, beginResponse, type Usage } from "../protocol/response.ts";
import type { ReplyEnd } from "./backend.ts";
import type { SettledResponse } from "./builder/response-builder.ts";
import { ResponseBuilder } from "./builder/response-builder.ts";
import { compactIfDue } from "./compaction/compact.ts";
import { Heartbeat } from "./heartbeat.ts";
import { sizeOfEntries } from "./history/entry-size.ts";
import type { Step } from "./history/steps.ts";
import type { ReplySink } from "./model-request.ts";
import { ModelRequest } from "./model-request.ts";
import { outputCounter } from "./output-memory.ts";
import type { PreparedHistory } from "./plan.ts";
import { prepareHistory } from "./plan.ts";
import type { CommitPort, TurnContext, TurnDependencies, TurnPorts, TurnResult } from "./ports.ts";
import { Rounds } from "./rounds.ts";
import { StatsCollector } from "./stats.ts";
import type { Lease } from "./store.ts";

/** How long a turn that failed over the database waits to store that failure. */
const LAST_WRITE_MS = 1000;

const COMMIT_TO_STORE: CommitPort = { commit: (turn, store) => store.commitTurn(turn) };

/**
 * The one run loop. If it throws, the request was refused: nothing was stored and no event was sent.
 * Every other ending is a result, which has been stored and announced. `arrivedAt` is the
 * `performance.now()` of the request's arrival.
 */
export async function runTurn(
  request: CreateRequest,
  dependencies: TurnDependencies,
  ports: TurnPorts,
  arrivedAt: number,
): Promise<TurnResult> {
  const { observer, history, isWarmUp, stop } = ports;
  const collector = new StatsCollector(dependencies, ports, arrivedAt);
  const turn: TurnContext = {
    observer,
    history,
    isWarmUp,
    repaired: collector.repaired,
    storedHistory: undefined,
    ...dependencies,
  };
  let lease: Lease | undefined;
  let result: TurnResult;

  try {
    if (request.store !== false) await turn.store.checkAvailable();
    if (request.conversation)
      lease = await turn.store.lockConversation(request.conversation, stop.signal);
    const prepared = await prepareHistory(request, turn);
    const { stored } = prepared.original;
    turn.storedHistory = stored[0] && { key: stored[0], size: sizeOfEntries(stored) };
    const slicer = new TimeSlicer();
    const run = new Run({ request, turn, ports, history: prepared, collector });
    if (slicer.isOverdue) await slicer.yield();
    result = await run.toEnd(lease);
  } catch (error) {
    await lease?.release();
    observer.observe({ type: "turn_refused", error: toApiError(error), stats: collector.stats });
    throw error;
  }
  observer.observe({ type: "turn_ended", result, stats: collector.stats });
  return result;
}

interface RunOptions {
  request: CreateRequest;
  turn: TurnContext;
  ports: TurnPorts;
  history: PreparedHistory;
  collector: StatsCollector;
}

/** A response that has been settled and committed, and is ready to be announced. */
type Committed = SettledResponse & Pick<TurnResult, "ending" | "error" | "storageError">;

class Run {
  readonly #options: RunOptions;
  readonly #builder: ResponseBuilder;
  readonly #rounds: Rounds;
  readonly #heartbeat: Heartbeat | undefined;
  #modelRequest: ModelRequest | undefined;
  /** What each call of the model has used so far. */
  readonly #usages: Usage[] = [];

  constructor(options: RunOptions) {
    const { request, turn, ports, history } = options;
    this.#options = options;
    // Planning checks the request against the upstream, before anything is written or sent.
    this.#modelRequestFor(history.hosted.upstreamRequest, history.steps);

    this.#builder = this.#createBuilder();
    this.#rounds = new Rounds({
      request,
      turn,
      history,
      builder: this.#builder,
      sink: this.#createReplySink(),
      modelRequestFor: (...parts) => this.#modelRequestFor(...parts),
    });
    this.#heartbeat = ports.sink && new Heartbeat(ports.sink.timings, this.#builder);
  }

  async toEnd(lease: Lease | undefined): Promise<TurnResult> {
    const { request, ports, history } = this.#options;
    const { stored, input } = history.original;
    try {
      if (ports.commit?.begin) {
        const { fingerprint } = request;
        await ports.commit.begin({ response: this.#builder.response, stored, input, fingerprint });
        this.#builder.begin();
      }
      const committed: Committed = await this.#complete(lease).catch((error) =>
        this.#abandon(error),
      );
      // A client may continue as soon as it hears of the end, so the conversation is unlocked first.
      await lease?.release();
      this.#builder.announce(committed);

      const { response, output, ending, error, storageError } = committed;
      const { hasSideEffects } = this.#rounds;
      return {
        response,
        output,
        ending,
        usages: this.#usages,
        error,
        storageError,
        hasSideEffects,
        entries: () => [...stored, ...input, ...output],
      };
    } finally {
      this.#heartbeat?.stop();
    }
  }

  async #complete(lease: Lease | undefined): Promise<Committed> {
    const { request, ports } = this.#options;
    const wantsOutput = !ports.isWarmUp && !isPrewarm(request);
    const ending = await (wantsOutput ? this.#generate() : this.#warmUp());
    ports.stop.signal.throwIfAborted();

    const settled = this.#builder.finish(ending);
    await this.#commit(settled, lease?.store);
    return { ending, ...settled };
  }

  /** Ends a turn that failed or whose client left. It throws if the response had not begun. */
  async #abandon(cause: unknown): Promise<Committed> {
    const { aborted, reason } = this.#options.ports.stop.signal;
    const hasLeft = aborted && !(reason instanceof ApiError);
    const error = hasLeft ? undefined : toApiError(aborted ? reason : cause);
    if (error && !this.#builder.hasBegun) throw error;

    const usage = this.#usages.reduce<Usage | undefined>(addUsage, undefined);
    const ended = { error, ...(error ? this.#builder.fail(error, usage) : this.#builder.cancel()) };
    const storing = this.#commit(ended).then(
      () => ended,
      (storageError) => ({ ...ended, storageError }),
    );
    // A database that has just timed out must not make the client wait that long a second time.
    if (error?.kind !== "storageFailed") return storing;
    return Promise.race([storing, pause(LAST_WRITE_MS, ended, { ref: false })]);
  }

  async #commit({ response, output, closing }: SettledResponse, store = this.#options.turn.store) {
    if (!response.store) return;
    const { request, ports, history, collector } = this.#options;
    const { stored, input } = history.original;
    // A turn that failed without any effect may be run again by a repeat of its request.
    const isFinal = !response.error || this.#rounds.hasSideEffects;
    const fingerprint = isFinal ? request.fingerprint : undefined;
    const finished = { response, stored, input, output, report: collector.report, fingerprint };
    await (ports.commit ?? COMMIT_TO_STORE).commit(finished, store, closing);
  }

  /** Ends without output. A `prewarm` is first sent to an upstream that knows it, to fill its cache. */
  async #warmUp(): Promise<ReplyEnd> {
    const { request, turn, ports, history } = this.#options;
    if (!turn.failover.route.capabilities.nativeItems || !isPrewarm(request))
      return { reason: "stop" };

    // A reply without output would violate a `tool_choice` that requires a call.
    const unforced = { ...history.hosted.upstreamRequest, tool_choice: undefined };
    const modelRequest = this.#modelRequestFor(unforced, history.steps);
    const { usage, serviceTier, reported } = await modelRequest.generateText(ports.stop.signal);
    return { reason: "stop", usage, serviceTier, reported };
  }

  /** Compacts the history if that is due, and then runs the rounds. */
  async #generate(): Promise<ReplyEnd> {
    const { turn, ports, history } = this.#options;
    const { upstreamRequest: request, hasCallsToResume } = history.hosted;
    // A summary written before the calls are resumed would lack their results.
    const compaction = hasCallsToResume
      ? undefined
      : await compactIfDue(history.steps, { request, turn, signal: ports.stop.signal });
    if (!compaction) return this.#rounds.run(history.steps);

    const { item, usage, steps } = compaction;
    this.#builder.openOther(item).close(item);
    this.#builder.keepOutput();
    if (!steps) return { reason: "stop", usage };

    const ending = await this.#rounds.run(steps);
    return { ...ending, usage: addUsage(usage, ending.usage) };
  }

  /** Reuses the latest model request, so that a plain turn is planned and counted only once. */
  #modelRequestFor(request: CreateRequest, steps: Step[]): ModelRequest {
    const { turn, collector } = this.#options;
    if (this.#modelRequest?.request !== request || this.#modelRequest.steps !== steps) {
      this.#modelRequest = new ModelRequest(request, steps, turn, collector.planned);
    }
    return this.#modelRequest;
  }

  #createBuilder(): ResponseBuilder {
    const { request, turn, ports, history } = this.#options;
    const { sink, observer } = ports;
    const { stored, input } = history.original;
    const sealsText = wantsSealedText(request);

    return new ResponseBuilder({
      response: beginResponse(request),
      reasoning: {
        mirrorsSummary: request.reasoning?.summary !== undefined,
        seal: ({ text, ...rest }) => turn.seal.close(sealsText ? { ...rest, text } : rest),
      },
      isTaken: (id) => [stored, input].some((list) => list.some(({ item }) => item.id === id)),
      count: outputCounter(turn.memory),
      send:
        sink &&
        ((event, native) => {
          this.#heartbeat?.eventSent();
          if (observer.wantsContent) observer.observe({ type: "event_sent", event });
          sink.send(event, native);
        }),
    });
  }

  /** The end of the pipeline, where a reply is written to the builder. */
  #createReplySink(): ReplySink {
    const builder = this.#builder;
    const { request, turn, ports, collector } = this.#options;
    // A background run is paced by its journal, behind the other streams.
    const pace = request.background ? () => undefined : turn.pace;

    return {
      stop: ports.stop,
      isStreamed: ports.sink !== undefined,
      outputStarted: () => collector.outputStarted(),
      canRetry: () => builder.canRetry,
      attemptOutput: () => builder.attemptOutput(),
      keepRejectedText: () => builder.keepRejectedText(),
      noteUsage: (usage) => {
        if (usage) this.#usages.push(usage);
      },
      startAttempt(source) {
        builder.startAttempt(source);
        return {
          accepted: () => builder.begin(),
          openText: (start) => builder.openText(start),
          openCall: (start) => builder.openCall(start),
          openOther: (item) => builder.openOther(item),
          backlog: () => ports.sink?.backlog() ?? pace(),
          repaired: collector.repaired,
        };
      },
    };
  }
}
