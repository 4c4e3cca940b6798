import type { CreateRequest } from "../protocol/request.ts";
import type { Usage } from "../protocol/response.ts";
import { Corrections } from "./ask-again.ts";
import type { ModelCall, ReplyEnd, ReplyWriter, Tap, TextStart, TextWriter } from "./backend.ts";
import type { OutputSource } from "./builder/response-builder.ts";
import { BufferedText, dropItem } from "./detached-writers.ts";
import type { Attempt, Route } from "./failover.ts";
import { withFiles, withFilesAsText } from "./files/turn-files.ts";
import type { Entry } from "./history/entry.ts";
import { withPrefill } from "./history/prefill.ts";
import type { Step } from "./history/steps.ts";
import type { TurnObserver } from "./observer.ts";
import type { HostedRound } from "./pipeline/hosted-calls.ts";
import { runPipeline } from "./pipeline/pipeline.ts";
import type { StageContext } from "./pipeline/stage.ts";
import type { Plan } from "./plan.ts";
import { planTurn } from "./plan.ts";
import type { StopPort, TurnContext } from "./ports.ts";
import { Retries } from "./retries.ts";

/** Takes a model's output at the end of the pipeline, one attempt after another. */
export interface ReplySink {
  stop: StopPort;
  /** Whether a client sees the output while it is being written. */
  isStreamed: boolean;
  /** How many steps came before the first reply. The model request that asks for that reply sets it. */
  firstReplyAt?: number;
  /** The model has begun an item, though the pipeline may hold that back. */
  outputStarted(): void;
  /** False once the client has seen output, which a further attempt could not take back. */
  canRetry(): boolean;
  /** Drops the output of the attempt before, and returns the writer for the next. */
  startAttempt(source: OutputSource): ReplyWriter;
  /** What the latest attempt has written. */
  attemptOutput(): Entry[];
  /** Keeps the text of a rejected reply, which the client has seen. The next attempt follows it. */
  keepRejectedText(): void;
  /** Is told what each attempt has used, so that a turn that fails can report it too. */
  noteUsage(usage: Usage | undefined): void;
}

/** What the attempts at one reply share, whichever worker makes them. */
interface SharedByAttempts {
  sink: ReplySink;
  round: HostedRound | undefined;
  corrections: Corrections;
}

/** A request with its history, to be sent to whichever worker can answer it. */
export class ModelRequest {
  readonly request: CreateRequest;
  readonly steps: Step[];
  readonly #turn: TurnContext;
  readonly #onPlan: ((plan: Plan) => void) | undefined;
  #plan: Plan;

  /** Throws if the request cannot be sent to the preferred upstream. */
  constructor(
    request: CreateRequest,
    steps: Step[],
    turn: TurnContext,
    onPlan?: (plan: Plan) => void,
  ) {
    this.request = request;
    this.steps = steps;
    this.#turn = turn;
    this.#onPlan = onPlan;
    this.#plan = this.#planFor(turn.failover.route);
  }

  generate(sink: ReplySink, round?: HostedRound): Promise<ReplyEnd> {
    sink.firstReplyAt ??= this.steps.length;
    const { prefill } = this.request;
    const firstReply = this.steps[sink.firstReplyAt];
    if (prefill && firstReply?.type === "model") {
      // Only a turn's first round continues the prefill. Later rounds see it as part of that reply.
      const entries = withPrefill(firstReply.entries, prefill);
      const steps = this.steps.with(sink.firstReplyAt, { ...firstReply, entries });
      const request = { ...this.request, prefill: undefined };
      return new ModelRequest(request, steps, this.#turn, this.#onPlan).generate(sink, round);
    }

    const corrections = new Corrections(sink, this.request, this.#turn.repaired);
    return this.#turn.failover.run({
      prompt: this.#prompt,
      canRetry: sink.canRetry,
      attempt: (attempt) => this.#generateOn(attempt, { sink, round, corrections }),
    });
  }

  /** Generates a reply that no client is shown, and returns the text of its messages. */
  async generateText(signal: AbortSignal): Promise<ReplyEnd & { text: string }> {
    let messages: TextWriter[] = [];

    function openText(start: TextStart): TextWriter {
      const writer = new BufferedText(start);
      if (start.type === "message") messages.push(writer);
      return writer;
    }

    const ending = await this.generate({
      stop: { signal },
      isStreamed: false,
      outputStarted() {},
      canRetry: () => true,
      attemptOutput: () => [],
      keepRejectedText() {},
      noteUsage() {},
      startAttempt: () => {
        messages = [];
        return {
          accepted() {},
          backlog: () => undefined,
          repaired: this.#turn.repaired,
          openText,
          openCall: dropItem,
          openOther: dropItem,
        };
      },
    });
    const text = messages.map((message) => message.textOf("output_text")).join("\n\n");
    return { ...ending, text: text.trim() };
  }

  /** The prompt's length in tokens, if the worker or its tokenizer can tell. */
  countTokens(signal: AbortSignal): Promise<number | undefined> {
    return this.#turn.failover.run({
      prompt: this.#prompt,
      onlyCounts: true,
      canRetry: () => true,
      attempt: async (attempt) => {
        const { backend, route } = attempt;
        return backend.countTokens?.(
          await withFiles(this.#callFor(attempt, signal), route, this.#turn),
        );
      },
    });
  }

  get #prompt() {
    return { request: this.request, steps: this.steps, tools: this.request.tools ?? [] };
  }

  #planFor(route: Route): Plan {
    const plan = planTurn(this.request, this.steps, route, this.#turn);
    this.#onPlan?.(plan);
    return plan;
  }

  /** A fallback upstream may have other capabilities, so it gets a plan of its own. */
  #callFor({ route, headers }: Attempt, signal: AbortSignal, tap?: Tap): ModelCall {
    if (route !== this.#plan.route) this.#plan = this.#planFor(route);
    const { request, policy, steps, offer } = this.#plan;
    const { tools, toolChoice } = offer;
    const { model } = route;
    const { storedHistory } = this.#turn;
    return {
      model,
      request,
      steps,
      tools,
      toolChoice,
      policy,
      signal,
      headers,
      tap,
      storedHistory,
    };
  }

  /** Calls one worker, and calls it again after a failure that a changed call may get past. */
  async #generateOn(attempt: Attempt, { sink, round, corrections }: SharedByAttempts) {
    const { route, worker, backend } = attempt;
    const { repaired, observer } = this.#turn;
    const { signal, isSteered } = sink.stop;
    const planned = this.#callFor(
      attempt,
      attempt.abortIfWorkerDies(signal),
      observer?.wantsContent ? tapOf(observer) : undefined,
    );
    let call = await withFiles(planned, route, this.#turn);

    observer?.observe({ type: "attempt_started", upstream: route.name, worker });
    const { rules } = route;
    const context: Omit<StageContext, "call"> = {
      rules,
      round,
      isSteered,
      isStreamed: sink.isStreamed,
      outputStarted() {
        attempt.outputStarted();
        sink.outputStarted();
      },
      tools: this.#plan.callable,
      toolbox: this.#plan.toolbox,
      noteUsage: (usage) => corrections.noteUsage(usage),
      countTokens: async (counted) => backend.countTokens?.(counted),
      canAskAgain: () => corrections.canAskAgain(rules),
    };
    let retries = new Retries(this.#plan, repaired);
    const source = {
      origin: route.origin,
      worker: worker.id,
      carriesCallIds: route.capabilities.readsCallIds,
    };

    for (;;) {
      try {
        const destination = sink.startAttempt(source);
        const corrected = corrections.applyTo(call, route);
        const ending = await runPipeline(backend, { call: corrected, ...context }, destination);
        observer?.observe({ type: "attempt_ended" });
        return { ...ending, usage: corrections.usage };
      } catch (thrown) {
        if (corrections.add(thrown, route)) {
          // The corrected prompt is longer, so the limit on its output may need adjusting anew.
          retries = new Retries(this.#plan, repaired);
          call = {
            ...call,
            adjustments: call.adjustments && { ...call.adjustments, maxOutputTokens: undefined },
          };
          continue;
        }
        const canRetry = sink.canRetry();
        const { prompt: asText, error } = canRetry
          ? await withFilesAsText(thrown, planned, route, this.#turn)
          : { error: thrown };
        if (asText) retries = new Retries(this.#plan, repaired);
        const next = asText || (canRetry && retries.after(error, call));
        if (next) {
          call = next;
        } else if (!canRetry || !corrections.withdraw(error)) {
          observer?.observe({ type: "attempt_ended", error });
          throw error;
        }
      }
    }
  }
}

function tapOf({ observe }: TurnObserver): Tap {
  return {
    sent: (request) => observe({ type: "upstream_request", ...request }),
    answered: (status) => observe({ type: "upstream_status", status }),
    received: (chunk) => observe({ type: "upstream_data", chunk }),
  };
}
