import { ApiError } from "../protocol/errors.ts";
import type { ReportedFields } from "../protocol/reported-fields.ts";
import { addReported } from "../protocol/reported-fields.ts";
import type { CreateRequest } from "../protocol/request.ts";
import type { Usage } from "../protocol/response.ts";
import { addUsage } from "../protocol/response.ts";
import type { ReplyEnd } from "./backend.ts";
import type { ResponseBuilder } from "./builder/response-builder.ts";
import type { Entry } from "./history/entry.ts";
import { pairCalls } from "./history/pair-calls.ts";
import type { Step } from "./history/steps.ts";
import { sizeOfValue } from "./memory.ts";
import type { ModelRequest, ReplySink } from "./model-request.ts";
import type { HostedRound } from "./pipeline/hosted-calls.ts";
import type { PreparedHistory } from "./plan.ts";
import type { TurnContext } from "./ports.ts";
import type { HostedFunction, HostedJob, OpenItem } from "./tools/hosted-tool.ts";
import { settleAll } from "./tools/settle-all.ts";

interface RoundsOptions {
  request: CreateRequest;
  turn: TurnContext;
  history: PreparedHistory;
  builder: ResponseBuilder;
  sink: ReplySink;
  modelRequestFor(request: CreateRequest, steps: Step[]): ModelRequest;
}

/**
 * Calls the model, runs the hosted tools that it has called, and calls it again with their results.
 * A turn without hosted tools has one round.
 */
export class Rounds {
  /** Whether a hosted call that may change something has begun. */
  hasSideEffects = false;
  readonly #options: RoundsOptions;
  readonly #maxCalls: number;
  #callCount = 0;

  constructor(options: RoundsOptions) {
    const { request, turn } = options;
    this.#options = options;
    this.#maxCalls = Math.min(request.max_tool_calls ?? turn.maxHostedCalls, turn.maxHostedCalls);
  }

  async run(steps: Step[]): Promise<ReplyEnd> {
    const { hosted } = this.#options.history;
    try {
      return await this.#repeat(hosted.isActive ? await this.#prepare(steps) : steps);
    } finally {
      hosted.close();
    }
  }

  /** Lets the hosted tools get ready, and runs the calls that earlier turns left to resume. Returns the steps after that. */
  async #prepare(steps: Step[]): Promise<Step[]> {
    const { history, builder, sink, modelRequestFor } = this.#options;
    const { hosted } = history;
    const openItem: OpenItem = (item) => builder.openOther(item);
    const jobs: HostedJob[] = [];

    await hosted.prepare(openItem, sink.stop.signal);
    if (hosted.hasCallsToResume) {
      // An approval can be used only once, so any refusal of the request must come before that.
      modelRequestFor(hosted.offer(hosted.functions(), false), steps);
      await hosted.resumeCalls({ openItem, enqueue: (job) => jobs.push(job) }, sink.stop.signal);
    }
    await this.#runJobs(jobs);
    return hosted.hasCallsToResume ? history.stepsWith(this.#outputFrom(0)) : steps;
  }

  async #repeat(initialSteps: Step[]): Promise<ReplyEnd> {
    const { request, history, builder, sink, modelRequestFor } = this.#options;
    const { hosted } = history;
    const functions = hosted.functions();
    const firstOutput = builder.entries().length;
    let steps = initialSteps;
    let usage: Usage | undefined;
    let reported: ReportedFields | undefined;

    for (;;) {
      const tokensLeft =
        request.max_output_tokens && request.max_output_tokens - (usage?.output_tokens ?? 0);
      if (tokensLeft !== undefined && tokensLeft < 1)
        return { reason: "max_output_tokens", usage, reported };

      // Past the limit on calls, the model is offered no hosted function, so that it answers.
      const callsLeft = this.#maxCalls - this.#callCount;
      const offer = hosted.offer(callsLeft > 0 ? functions : [], this.#callCount > 0);
      const limited =
        tokensLeft === offer.max_output_tokens
          ? offer
          : { ...offer, max_output_tokens: tokensLeft };
      const round = hosted.isActive ? newRound(functions, callsLeft) : undefined;

      const ending = await modelRequestFor(limited, steps).generate(sink, round);
      if (!round) return ending;
      usage = addUsage(usage, ending.usage);
      reported = addReported(reported, ending.reported);
      if (ending.reason !== "stop") return { ...ending, usage, reported };

      await this.#runJobs(round.jobs);
      const hasAnswered = round.jobs.length === 0 && !round.exceededLimit;
      if (round.awaitsClient || hasAnswered) return { ...ending, usage, reported };
      if (callsLeft <= 0) throw tooManyCalls(this.#maxCalls);
      steps = [...initialSteps, ...(await this.#stepsOf(this.#outputFrom(firstOutput)))];
    }
  }

  async #runJobs(jobs: HostedJob[]): Promise<void> {
    const { request, turn, builder, sink } = this.#options;
    const { signal } = sink.stop;
    signal.throwIfAborted();
    // A call that has run cannot be taken back, so no later attempt may drop its item.
    builder.keepOutput();
    this.#markReplyEnd();
    this.#callCount += jobs.length;

    await settleAll(jobs.map((job) => this.#runJob(job, signal)));
    signal.throwIfAborted();
    // A Messages client has a search's results in its own blocks.
    if (request.store === false && !request.messagesFields) {
      for (const sealed of builder.carryResults()) turn.memory.charge(sizeOfValue(sealed));
    }
  }

  /** The output from this index on, without the items that only carry the state of others. */
  #outputFrom(index: number): Entry[] {
    return this.#options.builder
      .entries()
      .slice(index)
      .filter(({ native }) => !native?.carried);
  }

  async #runJob({ name, hasSideEffects, run }: HostedJob, signal: AbortSignal): Promise<void> {
    const { observer } = this.#options.turn;
    this.hasSideEffects ||= hasSideEffects;
    observer?.observe({ type: "tool_call_started", name });
    await run(signal).finally(() => observer?.observe({ type: "tool_call_ended", name }));
  }

  /** The items themselves do not say where one reply of the model ends and the next begins. */
  #markReplyEnd(): void {
    const entries = this.#options.builder.entries();
    for (const { native } of entries) {
      if (native?.isHosted) native.replyEnd ??= entries.at(-1)?.item.id;
    }
  }

  /** The output of the rounds so far, as a later turn would show it to the model. */
  async #stepsOf(output: Entry[]): Promise<Step[]> {
    const { history, turn } = this.#options;
    const shown = await history.hosted.replay({ stored: [], input: output });
    return pairCalls(shown, "reject", turn.repaired);
  }
}

function newRound(functions: HostedFunction[], maxCalls: number): HostedRound {
  const byName = new Map(functions.map((each) => [each.declaration.name, each]));
  return { functions: byName, maxCalls, jobs: [], exceededLimit: false, awaitsClient: false };
}

function tooManyCalls(limit: number): ApiError {
  const message = `The model went on calling tools after the ${limit} calls that it may make. Try again.`;
  return new ApiError("toolChoiceViolated", message, { param: "max_tool_calls" });
}
